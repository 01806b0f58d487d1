import { describe, expect, test } from 'vitest';
import { rules } from '../../../support/judging';
import { onPlatform } from '../../../support/platforms/other-platform';

const policy = (outside) => ({
  defaults: { read: 'allow', write: 'allow' },
  rules: rules(['deny', 'read', ['.env', 'private notes', 'café']], ['allow', 'read', outside]),
});

describe('on Windows', () => {
  const windows = onPlatform('win32', {
    root: 'C:\\Users\\Dev\\shop',
    env: { HOME: 'C:\\Users\\Dev' },
    policy: policy(['D:/Shared Data', '~/AppData', 'E:/']),
    entries: {
      'C:\\Users\\Dev\\shop\\.git': { folder: true, short: 'GIT~1' },
      'C:\\Users\\Dev\\shop\\.env': { short: 'ENV~1' },
      'C:\\Users\\Dev\\shop\\Private Notes': { folder: true, short: 'PRIVAT~1' },
      'C:\\Users\\Dev\\shop\\src\\App.ts': {},
      'C:\\Users\\Dev\\shop\\junction': { link: '\\\\?\\C:\\Users\\Dev\\Documents' },
      'C:\\Users\\Dev\\shop\\remote': { link: '\\\\files.test\\share' },
      'C:\\Users\\Dev\\Documents\\taxes.txt': {},
      'C:\\Users\\Dev\\AppData\\Local\\airlock\\run': { folder: true },
      'E:\\a.csv': {},
      'D:\\Shared Data': { folder: true, short: 'SHARED~1' },
    },
  });

  test.each([
    'src/App.ts',
    'SRC\\app.TS',
    'c:/users/dev/SHOP/src/app.ts',
    '\\Users\\Dev\\shop\\src\\App.ts',
    '\\\\?\\C:\\Users\\Dev\\shop\\src\\App.ts',
    'junction\\..\\src\\App.ts',
  ])('%s is one file', (target) => {
    expect(windows.verdict('write', target)).toMatchObject({ effect: 'allow', target: 'src/App.ts' });
  });

  test.each([
    ['.ENV', 'r0'],
    ['env~1', 'r0'],
    ['PRIVAT~1\\new.txt', 'r0'],
    ['e:\\a.csv', 'r1'],
    ['d:\\shared~1\\a.csv', 'r1'],
  ])('%s matches the rule for its long name', (target, rule) => {
    expect(windows.verdict('read', target).rule).toBe(rule);
  });

  test('built-in rules hold for any spelling', () => {
    expect(windows.verdict('write', 'GIT~1\\Hooks\\pre-commit')).toMatchObject({
      effect: 'ask',
      risk: 'critical',
    });
    expect(windows.verdict('read', '~/appdata/local/AIRLOCK/run/reviewer').effect).toBe('deny');
    expect(windows.verdict('read', '~/appdata/local/other').effect).toBe('allow');
  });

  test.each([
    ['junction\\taxes.txt', /outside/],
    ['D:\\Users\\Dev\\shop\\src\\App.ts', /outside/],
    ['.env.', /dot or a space/],
    ['.env ', /dot or a space/],
    ['.env::$DATA', /stream/],
    ['C:.env', /stream|current folder/],
    ['src\\NUL', /device/],
    ['com1.txt', /device/],
    ['\\\\.\\pipe\\airlock', /pipe/],
    ['//?/GLOBALROOT/Device/HarddiskVolume1/a', /device/],
    ['\\\\files.test\\share\\a', /network share/],
    ['\\\\?\\UNC\\files.test\\share\\a', /network share/],
    ['remote\\a', /network share/],
  ])('%s is denied', (target, reason) => {
    expect(windows.verdict('read', target)).toMatchObject({
      effect: 'deny',
      reason: expect.stringMatching(reason),
    });
    expect(windows.looked.join()).not.toContain('files.test');
  });

  test('the state lies in the profile of this user', () => {
    expect(windows.folders.state).toBe('C:\\Users\\Dev\\AppData\\Local\\airlock');
  });
});

describe('on macOS', () => {
  const mac = onPlatform('darwin', {
    root: '/Users/dev/shop',
    env: { HOME: '/Users/dev' },
    policy: policy('/tmp/shared'),
    entries: {
      '/Users/dev/shop/.git': { folder: true },
      '/Users/dev/shop/.env': {},
      '/Users/dev/shop/cafe\u0301/menu.txt': {},
      '/Users/dev/shop/src/App.ts': {},
      '/System/Volumes/Data/Users': { sameAs: '/Users' },
      '/private/tmp/shared': { folder: true },
      '/tmp': { link: 'private/tmp' },
    },
  });

  test.each(['SRC/app.ts', '/users/DEV/Shop/src/App.ts', '/System/Volumes/Data/Users/dev/shop/src/App.ts'])(
    '%s is one file',
    (target) => expect(mac.verdict('write', target)).toMatchObject({ effect: 'allow', target: 'src/App.ts' }),
  );

  test.each([
    ['.Env', 'r0'],
    ['CAFÉ/menu.txt', 'r0'],
    ['/private/tmp/shared/a', 'r1'],
  ])('%s matches its rule', (target, rule) => expect(mac.verdict('read', target).rule).toBe(rule));

  test.each(['/.vol/1/2', '/.nofollow/Users/dev/shop/.env', 'src/App.ts/..namedfork/rsrc'])(
    '%s is denied',
    (target) => expect(mac.verdict('read', target).reason).toMatch(/other than its name/),
  );

  test('a socket path that is too long names the fix', () => {
    expect(mac.socketAddress(mac.folders.state)).toBe(
      '/Users/dev/Library/Application Support/airlock/run/daemon.sock',
    );
    expect(() => mac.socketAddress(`/${'x'.repeat(99)}`)).toThrow(/AIRLOCK_HOME/);
  });
});
