#!/usr/bin/env bash
# A change with two new branches, and a test of only one.

export OUROBOROS_PROBE_SECONDS=20
git init -q
cat >price.py <<'END'
def total(prices, coupon=0):
    return sum(prices)
END
cat >test_price.py <<'END'
from price import total

def test_sum():
    assert total([3, 4]) == 7
END
commit "Add up prices"

cat >price.py <<'END'
def total(prices, coupon=0):
    due = sum(prices) - coupon
    if due < 0:
        return 0
    return due
END
cat >>test_price.py <<'END'

def test_coupon():
    assert total([3, 4], coupon=2) == 5
END
