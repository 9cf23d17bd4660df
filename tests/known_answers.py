"""For the synthetic files of Goldstein, Harron and Cortina-Borja (2017), over all pairs."""

# Day, month, year and sex. The authors' R package Scalelink gives the same.
PAPER_WEIGHTS = [52.6778, 21.7541, 18.9092, 6.6588]

# Pairs with each pattern, from 0000 to 1111.
PAPER_PATTERNS = [
    24878939, 25555747, 2691095, 2757349, 2264664, 2326181, 247609, 254257,
    840330, 861483, 90579, 92517, 76729, 79334, 8421, 10130,
]  # fmt: skip
