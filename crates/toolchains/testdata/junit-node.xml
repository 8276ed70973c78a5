<?xml version="1.0" encoding="utf-8"?>
<testsuites>
	<testsuite name="db" time="0.010353" disabled="0" errors="0" tests="1" failures="0" skipped="1" timestamp="2027-01-01T07:40:38.301Z" hostname="host">
		<testsuite name="inner" time="0.009946" disabled="0" errors="0" tests="1" failures="0" skipped="1" timestamp="2027-01-01T07:40:38.294Z" hostname="host">
			<testcase name="idle" time="0.009134" classname="db.inner" file="/project/a.test.js">
				<skipped type="skipped" message="true"/>
			</testcase>
		</testsuite>
	</testsuite>
	<testcase name="empty" time="0.000076" classname="test" file="/project/a.test.js"/>
	<testsuite name="kettle" time="0.000452" disabled="0" errors="0" tests="2" failures="0" skipped="1" timestamp="2027-01-01T07:40:38.312Z" hostname="host">
		<testcase name="good" time="0.000161" classname="kettle" file="/project/a.test.js"/>
		<testcase name="later" time="0.000082" classname="kettle" file="/project/a.test.js">
			<skipped type="skipped" message="true"/>
		</testcase>
	</testsuite>
	<testsuite name="parent" time="0.000492" disabled="0" errors="0" tests="1" failures="0" skipped="1" timestamp="2027-01-01T07:40:38.324Z" hostname="host">
		<testcase name="child" time="0.000131" classname="parent" file="/project/a.test.js">
			<skipped type="skipped" message="true"/>
		</testcase>
	</testsuite>
	<testcase name="expected" time="0.000282" classname="test" file="/project/a.test.js"/>
	<testcase name="todo" time="0.000149" classname="test" file="/project/a.test.js" failure="1">
		<skipped type="todo" message="true"/>
		<failure type="testCodeFailure" message="1">
[Error [ERR_TEST_FAILURE]: 1] { code: 'ERR_TEST_FAILURE', failureType: 'testCodeFailure', cause: 1 }
		</failure>
	</testcase>
	<!-- tests 7 -->
	<!-- suites 4 -->
	<!-- pass 3 -->
	<!-- fail 0 -->
	<!-- cancelled 0 -->
	<!-- skipped 3 -->
	<!-- todo 1 -->
	<!-- duration_ms 259.589064 -->
</testsuites>
