#!/usr/bin/env bash
# A Python project, and a branch on which a change has broken one of its tests.
git init -q
printf '[project]\nname = "prices"\nversion = "1"\n' >pyproject.toml
printf 'def total(prices):\n    return sum(prices)\n' >prices.py
cat >test_prices.py <<'END'
import unittest

from prices import total


class Total(unittest.TestCase):
    def test_adds_up(self):
        self.assertEqual(total([2, 3]), 5)

    def test_counts_a_price_twice(self):
        self.assertEqual(total([2, 2]), 4)
END
mkdir .ouroboros
echo 'test = "python3 -m unittest -v"' >.ouroboros/mechanical.toml
commit "Add up prices"
git switch -qc faster
printf 'def total(prices):\n    return sum(set(prices))\n' >prices.py
commit "Make it faster"
