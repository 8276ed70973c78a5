#!/usr/bin/env bash
# A project whose test reads an ignored file.

git init -q
touch pytest.ini
echo .env >.gitignore
echo CURRENCY=EUR >.env
cat >shop.py <<'END'
def currency():
    return open(".env").read().split("=")[1]
END
commit "Read the currency"
sed -i.old 's/\[1\]/[1].strip()/' shop.py
rm shop.py.old
cat >test_shop.py <<'END'
from shop import currency

def test_currency():
    assert currency() == "EUR"
END
