"""The posterior of a proportion is again a Beta law."""

import symbayes as sb

globe = sb.model("pi ~ Beta(a, b); y ~ Binomial(N, pi); observe y")

chain = globe.calc("p(pi | y)")
chain.bayes().drop_constants().densities().drop_constants()
chain.eq("pi^((y + a) - 1) * (1 - pi)^((N - y + b) - 1)")
chain.follows("Beta(y + a, N - y + b)")
posterior = chain.qed()
