#!/usr/bin/env bash
# A worker that forgets the blank title in every attempt, until it has Reflect's advice.

todo_project
interviewed
role wonder <<'END'
echo '{"questions": ["Is a title of only spaces blank?"]}'
END
role reflect <<'END'
echo '{"advice": "Look at the title before writing anything."}'
END
role worker <<'END'
case $prompt in
*"Look at the title"*) cp "$here/work/2.sh" todo.sh ;;
*) cp "$here/work/1.sh" todo.sh ;;
esac
END
