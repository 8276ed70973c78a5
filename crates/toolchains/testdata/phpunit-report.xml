<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="/project/tests" tests="3" assertions="2" errors="0" warnings="0" failures="1" skipped="1" time="0.006494">
    <testsuite name="ATest" file="/project/tests/ATest.php" tests="3" assertions="2" errors="0" warnings="0" failures="1" skipped="1" time="0.006494">
      <testcase name="test_good" class="ATest" classname="ATest" file="/project/tests/ATest.php" line="3" assertions="1" time="0.004454"/>
      <testcase name="test_bad" class="ATest" classname="ATest" file="/project/tests/ATest.php" line="4" assertions="1" time="0.001480">
        <failure type="PHPUnit\Framework\ExpectationFailedException">ATest::test_bad
Failed asserting that false is true.

/project/tests/ATest.php:4</failure>
      </testcase>
      <testcase name="test_idle" class="ATest" classname="ATest" file="/project/tests/ATest.php" line="5" assertions="0" time="0.000560">
        <skipped/>
      </testcase>
    </testsuite>
  </testsuite>
</testsuites>
