<testsuites id="" name="" tests="3" failures="1" skipped="1" errors="0" time="1.5661029999999998">
<testsuite name="test/a.test.js" timestamp="2026-12-31T13:04:37.549Z" hostname="" tests="3" failures="1" skipped="1" time="0.019" errors="0">
<testcase name="good" classname="test/a.test.js" time="0.004">
</testcase>
<testcase name="bad" classname="test/a.test.js" time="0.015">
<system-out>
<![CDATA[
[[ATTACHMENT|../s/pw/test-results/test-a-bad/error-context.md]]
]]>
</system-out>
<failure message="expect(received).toBe(expected) // Object.is equality" type="expect.toBe">
<![CDATA[  test/a.test.js:1:69 › bad ────────────────────────────────────────────────────────────────────────

    Error: expect(received).toBe(expected) // Object.is equality

    Expected: 2
    Received: 1

    > 1 | const {test,expect}=require('@playwright/test');test('good',()=>{});test('bad',()=>{expect(1).toBe(2)});test.skip('idle',()=>{})
        |                                                                                               ^
      2 |
        at /project/test/a.test.js:1:95

    Error Context: test-results/test-a-bad/error-context.md
]]>
</failure>
</testcase>
<testcase name="idle" classname="test/a.test.js">
<properties>
<property name="skip" value="">
</property>
</properties>
<skipped>
</skipped>
</testcase>
</testsuite>
</testsuites>