import { expect, test } from 'vitest';
import { scrubFrames } from '../../../server/egress/websocket-frames';

test.each([
  [[0x81, 9], 9],
  [[0x81, 126, 1, 0], 256],
  [[0x81, 127, 0, 0, 0, 0, 0, 1, 0, 0], 65_536],
])('a message that ends as a secret starts is passed on whole (%j)', (header, length) => {
  const frame = (text) => Buffer.concat([Buffer.from(header), Buffer.from(text.padStart(length))]);
  const sent = frame('secret se');
  for (const cut of [1, 3, sent.length - 5, sent.length - 1]) {
    const stream = scrubFrames(new Map([['secret', '******']]));
    const parts = [sent.subarray(0, cut), Buffer.concat([sent.subarray(cut), sent])].flatMap((part) => {
      stream.write(part);
      return stream.read() ?? [];
    });
    expect(Buffer.concat(parts).equals(Buffer.concat([frame('****** se'), frame('****** se')]))).toBe(true);
  }
});
