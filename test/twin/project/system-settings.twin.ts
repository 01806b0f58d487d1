import { prints, twin } from '..';

twin('read what every user may read in /etc', {
  steps: [
    prints('id -un && getent services ssh && getent protocols tcp', 'dev\nssh'),
    prints('cat /etc/os-release /etc/debian_version /etc/shells', '/bin/bash'),
  ],
});
