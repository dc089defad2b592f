"""Two batches, one after the other, teach what the pooled batch does."""

import symbayes as sb

batches = sb.model("""
    pi ~ Beta(a, b)
    y_1 ~ Binomial(N_1, pi); y_2 ~ Binomial(N_2, pi)
    observe y_1, y_2
""")

chain = batches.calc("p(pi | y_1, y_2)")
chain.prop("p(y_2 | pi) * p(pi | y_1)")
chain.prop("pi^y_2 * (1 - pi)^(N_2 - y_2) * density(Beta(y_1 + a, N_1 - y_1 + b), pi)")
chain.follows("Beta(y_2 + (y_1 + a), N_2 - y_2 + (N_1 - y_1 + b))")
chain.follows("Beta((y_1 + y_2) + a, (N_1 + N_2) - (y_1 + y_2) + b)")
sequential = chain.qed()
