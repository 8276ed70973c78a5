<?xml version="1.0" ?>
<coverage version="7.18.0" timestamp="1798270531099" lines-valid="5" lines-covered="4" line-rate="0.8" branches-covered="0" branches-valid="0" branch-rate="0" complexity="0">
	<sources>
		<source>/project</source>
	</sources>
	<packages>
		<package name="." line-rate="0.8" branch-rate="0" complexity="0">
			<classes>
				<class name="m.py" filename="m.py" complexity="0" line-rate="0.8" branch-rate="0">
					<methods/>
					<lines>
						<line number="1" hits="1"/>
						<line number="2" hits="1"/>
						<line number="3" hits="1"/>
						<line number="4" hits="0"/>
						<line number="5" hits="1"/>
					</lines>
				</class>
			</classes>
		</package>
	</packages>
</coverage>
