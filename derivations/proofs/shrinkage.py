"""The posterior mean is a weighted average of the observed proportion and the prior mean."""

import symbayes as sb

globe = sb.model("pi ~ Beta(a, b); y ~ Binomial(N, pi); observe y")

chain = globe.calc("E[pi]", assume="N > 0")
chain.eq("(y + a)/(a + b + N)")
chain.eq("y/(a + b + N) + a/(a + b + N)")
chain.eq("N/(a + b + N) * (y/N) + (a + b)/(a + b + N) * (a/(a + b))")
chain.also("N/(a + b + N)").gt(0)
chain.also("(a + b)/(a + b + N)").gt(0)
chain.also("N/(a + b + N) + (a + b)/(a + b + N)").eq(1)
shrinkage = chain.qed()
