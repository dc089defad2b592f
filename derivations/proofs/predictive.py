"""The chance of a success next time is the posterior mean."""

import symbayes as sb

globe = sb.model("pi ~ Beta(a, b); y ~ Binomial(N, pi); water ~ Bernoulli(pi); observe y")

chain = globe.calc("P(water == 1)", goal="(y + a)/(N + a + b)")
chain.expectation()
chain.eq("integral(pi * p(pi | y) for pi in 0..1)")
chain.densities().collect().integrate()
chain.eq("(y + a)/(y + a + N - y + b)")
chain.eq("(y + a)/(N + a + b)")
predictive = chain.qed()
