<?xml version="1.0" encoding="UTF-8" ?>
<testsuites name="vitest tests" tests="4" failures="2" errors="0" time="0.010295956">
    <testsuite name="a.test.js" timestamp="2026-12-26T07:35:34.678Z" hostname="host" tests="3" failures="1" errors="0" skipped="1" time="0.010295956">
        <testcase classname="a.test.js" name="good" time="0.001566387">
        </testcase>
        <testcase classname="a.test.js" name="bad" time="0.006832414">
            <failure message="expected 1 to be 2 // Object.is equality" type="AssertionError">
AssertionError: expected 1 to be 2 // Object.is equality

- Expected
+ Received

- 2
+ 1

 ❯ a.test.js:1:47
            </failure>
        </testcase>
        <testcase classname="a.test.js" name="idle" time="0">
            <skipped/>
        </testcase>
    </testsuite>
    <testsuite name="broken.test.js" timestamp="2026-12-26T07:35:34.682Z" hostname="host" tests="1" failures="1" errors="0" skipped="0" time="0">
        <testcase classname="broken.test.js" name="broken.test.js" time="0">
            <failure message="Cannot find module &apos;./absent&apos;
Require stack:
- /project/broken.test.js" type="Error">
Error: Cannot find module &apos;./absent&apos;
Require stack:
- /project/broken.test.js
 ❯ broken.test.js:1:1

⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯
Serialized Error: { code: &apos;MODULE_NOT_FOUND&apos;, requireStack: [ &apos;/project/broken.test.js&apos; ] }
            </failure>
        </testcase>
    </testsuite>
</testsuites>
