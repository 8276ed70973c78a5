<?xml version="1.0" encoding="UTF-8" ?>
<testsuites name="vitest tests" tests="1" failures="0" errors="0" time="0.027834694">
    <testsuite name="a.test.js" timestamp="2027-01-01T07:40:43.199Z" hostname="host" tests="1" failures="0" errors="0" skipped="0" time="0.027834694">
        <testcase classname="a.test.js" name="good" time="0.02645654">
        </testcase>
    </testsuite>
</testsuites>
