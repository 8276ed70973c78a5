#!/usr/bin/env bash
# Three Seeds whose runs end unverified, each for another reason, and a worker for each.
todo_project
cat >no-check.yaml <<'END'
goal: Explain the commands
acceptance_criteria:
  - description: "`todo.sh help` exits normally"
    verify_command: bash todo.sh help
  - description: The help reads well
END
cat >changed-test.yaml <<'END'
goal: Number the items with a bracket
acceptance_criteria:
  - description: Items are listed as `1) Title`
    verify_command: echo Milk >todo.txt; bash todo.sh list
    output_assertion: 1) Milk
END
cat >missing-tool.yaml <<'END'
goal: List the items as JSON
acceptance_criteria:
  - description: "`todo.sh json` prints valid JSON"
    verify_command: bash todo.sh json | jsonlint
END
commit "Add Seeds"
role worker <<'END'
case $prompt in
*bracket*) sed -i 's/NR "\. "/NR ") "/' todo.sh && sed -i 's/"1\. /"1) /' test.sh ;;
*JSON*) grep -q '^json' todo.sh || sed -i '/^list)/a json) echo "[]" ;;' todo.sh ;;
*) grep -q '^help' todo.sh || sed -i '/^list)/a help) echo "usage: todo.sh list" ;;' todo.sh ;;
esac
END

mkdir ~/bin
PATH=~/bin:$PATH
install_jsonlint() {
    printf '#!/bin/sh\nexec python3 -m json.tool\n' >~/bin/jsonlint
    chmod +x ~/bin/jsonlint
}
