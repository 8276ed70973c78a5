<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests"><testsuite name="pytest" errors="1" failures="1" skipped="1" tests="4" time="0.038" timestamp="2026-12-26T07:35:30.652731+00:00" hostname="host"><testcase classname="" name="test_broken" time="0.000"><error message="collection failure">ImportError while importing test module '/project/test_broken.py'.
Hint: make sure your test modules/packages have valid Python names.
Traceback:
/python/lib/python3.11/importlib/__init__.py:126: in import_module
    return _bootstrap._gcd_import(name[level:], package, level)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
test_broken.py:1: in &lt;module&gt;
    import absent
E   ModuleNotFoundError: No module named 'absent'</error></testcase><testcase classname="test_a.T" name="test_bad" time="0.001"><failure message="AssertionError: None">E   AssertionError: None</failure></testcase><testcase classname="test_a.T" name="test_good" time="0.000" /><testcase classname="test_a.T" name="test_idle" time="0.000"><skipped type="pytest.skip" message="Skipped">/project/test_a.py:5: Skipped</skipped></testcase></testsuite></testsuites>