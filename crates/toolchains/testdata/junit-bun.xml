<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="bun test" tests="4" assertions="0" failures="2" skipped="1" time="0.103891711">
  <testsuite name="a.test.ts" file="a.test.ts" tests="3" assertions="0" failures="1" skipped="1" time="0.022293303" hostname="host" timestamp="2027-01-01T07:40:45.965Z">
    <testsuite name="kettle" file="a.test.ts" line="1" tests="1" assertions="0" failures="0" skipped="0" time="0" hostname="host" timestamp="2027-01-01T07:40:45.965Z">
      <testsuite name="lid" file="a.test.ts" line="1" tests="1" assertions="0" failures="0" skipped="0" time="0" hostname="host" timestamp="2027-01-01T07:40:45.965Z">
        <testcase name="good" classname="lid &gt; kettle" time="0.000019" file="a.test.ts" line="1" assertions="0" />
      </testsuite>
    </testsuite>
    <testcase name="bad" classname="" time="0.00033" file="a.test.ts" line="1" assertions="0">
      <failure type="Error" message="x">Error: x&#10;      at a.test.ts:1:142&#10;</failure>
    </testcase>
    <testcase name="idle" classname="" time="0" file="a.test.ts" line="1" assertions="0">
      <skipped />
    </testcase>
  </testsuite>
  <testsuite name="broken.test.ts" file="broken.test.ts" tests="1" assertions="0" failures="1" skipped="0" time="0.000507883" hostname="host" timestamp="2027-01-01T07:40:45.987Z">
    <testcase name="(unhandled error)" classname="" time="0" file="broken.test.ts" assertions="0">
      <failure type="ResolveMessage" message="Cannot find module &apos;./absent&apos; from &apos;/project/broken.test.ts&apos;">error: Cannot find module &apos;./absent&apos; from &apos;/project/broken.test.ts&apos;&#10;</failure>
    </testcase>
  </testsuite>
</testsuites>
