#!/usr/bin/env bash
# A project with a test that fails already, and a change that breaks another.

git init -q
cat >slug.py <<'END'
def slug(title):
    return title.lower().replace(" ", "-")
END
cat >test_slug.py <<'END'
from slug import slug

def test_spaces():
    assert slug("big cat") == "big-cat"

def test_capitals():
    assert slug("Cat") == "cat"

def test_accents():
    assert slug("café") == "cafe"
END
touch pytest.ini
commit "Make slugs"
cat >slug.py <<'END'
def slug(title):
    return "-".join(title.split())
END
