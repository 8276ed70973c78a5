<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="(empty)"
	tests="4"
	failures="1"
	disabled="1"
	skipped="1"
	hostname=""
	time="0"
	timestamp="2027-01-01T07:40:53"
	>
	<testcase name="good" classname="good" time="0.0159518" status="run">
		<system-out></system-out>
	</testcase>
	<testcase name="bad" classname="bad" time="0.0159307" status="fail">
		<failure message=""/>
		<system-out></system-out>
	</testcase>
	<testcase name="idle" classname="idle" time="0" status="disabled">
		<system-out>Disabled</system-out>
	</testcase>
	<testcase name="broken" classname="broken" time="0" status="notrun">
		<skipped message="Unable to find executable"/>
		<system-out>Unable to find executable: absent</system-out>
	</testcase>
</testsuite>
