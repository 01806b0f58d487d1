import { expect, it } from 'vitest';
import { parseMountPoints } from '../../../server/sandbox/mounts';

it('reads a mount table in the style of WSL, with a second alias of the root and escaped names', () => {
  const table = [
    '82 67 8:32 / / rw,relatime - ext4 /dev/sdc rw,discard',
    '85 83 8:32 / /mnt/wslg/distro ro,relatime shared:3 - ext4 /dev/sdc rw,discard',
    '90 82 0:51 / /Docker/host rw,noatime - 9p C:\\134Program\\040Files rw,aname=drvfs;path=C:\\Program Files',
    '91 82 0:52 / /mnt/my\\040disk rw - 9p D:\\134 rw',
    '',
  ];
  expect(parseMountPoints(table.join('\n'))).toEqual([
    '/',
    '/mnt/wslg/distro',
    '/Docker/host',
    '/mnt/my disk',
  ]);
});
