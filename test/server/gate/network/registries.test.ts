import { expect, test } from 'vitest';
import { registryVariables } from '../../../../server/gate/network/registries';
import { useWorld } from '../../../support/world';

test("the copy of pip's settings keeps their sections and trusted hosts, and no login", () => {
  const kept =
    '[global]\nindex-url = http://a.test\ntrusted-host = a.test\n[install]\nindex-url = http://b.test\n';
  const world = useWorld({
    '~/.config/pip/pip.conf': '[global]\ntimeout = 5\n',
    '~/.pip/pip.conf': `${kept.replace('//', '//me:decoy@')}client-cert = decoy.pem\n`,
  });
  expect(registryVariables({}, world.home, (text) => text)).toEqual({ PIP_CONFIG_FILE: kept });
});
