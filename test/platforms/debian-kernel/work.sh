# shellcheck shell=bash disable=SC2016
# What a new user does. Each part's output follows a line that names it.
part() { printf '\n== %s\n' "$1"; }

# Waits for a review, and prints its id.
next_review() {
  for _ in {1..60}; do
    airlock review list --json | grep -o '"id":"[^"]*"' | head -n 1 | sed 's/.*:"//; s/"//' | grep . && return
    sleep 1
  done
}

mkdir ~/project && cd ~/project || exit
git config --global user.name Dev
git config --global user.email dev@example.com
git init -q 2>/dev/null
echo old >notes.txt
echo KEY=decoy-of-the-machine >.env
mkdir .airlock
echo '{ version: 1, extends: [airlock:recommended] }' >.airlock/policy.yaml
git add notes.txt .airlock && git commit -qm Start
airlock policy trust --yes

part machine
id -u
uname -r
ls /sys/class/net

part doctor
airlock doctor

part command
echo 'echo new >notes.txt; test -e .env || echo hidden' >task.sh
airlock run -- sh task.sh 2>/dev/null &
review=$(next_review)
echo "before: $(cat notes.txt)"
airlock review approve "$review" >/dev/null
wait $!
echo "status $?, after: $(cat notes.txt)"

part draft
airlock start -- sh -c 'echo drafted >notes.txt; echo "inside: $(cat notes.txt)"; test -e .env || echo hidden'
review=$(next_review)
echo "before: $(cat notes.txt)"
airlock review approve "$review" >/dev/null
for _ in {1..30}; do grep -q drafted notes.txt || sleep 1; done
echo "after: $(cat notes.txt)"

part verify
airlock verify --require staged
echo "status $?"
