#!/usr/bin/env bash
# What the setup of each page of the manual can call. A setup starts in the empty folder ~/todo.

git config --global user.name You
git config --global user.email you@example.invalid
git config --global init.defaultBranch main
ouroboros demo --prepare ~/.demo

# The demo's project as a repository, with the demo's scripted agent in every role.
todo_project() {
    cp -R ~/.demo/project/. .
    git init -q
    commit "todo: list the items"
    mkdir -p ~/.ouroboros
    cp ~/.demo/state/settings.yaml ~/.ouroboros
}

commit() {
    git add -A
    git commit -qm "$1"
}

# Gives a role the bash on standard input in place of the demo's. Its prompt is in $prompt.
role() {
    cat >~/.demo/"$1".sh
    sed -i.old "s|^case .*|&\\
$1) . \"\$here/$1.sh\" ;;|" ~/.demo/agent.sh
}

interviewed() {
    printf '%s\n' "Add an item, and mark one as done by its number. Bash only." /1 /decide |
        ouroboros interview "a to-do app"
}

approved_run() {
    interviewed
    ouroboros run last
}
