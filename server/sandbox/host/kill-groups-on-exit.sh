# shellcheck shell=sh
# Each line of input lists process groups. The input closes when the daemon ends, however that happens,
# and the groups on the last line are then killed.
while read -r line; do groups=$line; done
for group in $groups; do kill -s KILL -- "-$group"; done
