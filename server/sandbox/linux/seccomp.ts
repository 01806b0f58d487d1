// The filter of system calls that every command runs under. It is a classic BPF program, as bubblewrap's
// `--seccomp` takes it: a list of tests on the call's number and first argument, each of which allows the
// call or makes it fail.

type Instruction = [code: number, ifTrue: number, ifFalse: number, operand: number];

/** The numbers come from the kernel's system call tables. `keyring` is add_key, request_key and keyctl. */
const ARCHITECTURES: Partial<
  Record<
    string,
    { id: number; ioctl: number; socket: number; clone: number; unshare: number; keyring: number[] }
  >
> = {
  x64: { id: 0xc000003e, ioctl: 16, socket: 41, clone: 56, unshare: 272, keyring: [248, 249, 250] },
  arm64: { id: 0xc00000b7, ioctl: 29, socket: 198, clone: 220, unshare: 97, keyring: [217, 218, 219] },
};
const [IO_URING_SETUP, CLONE3, X32_CALL] = [425, 435, 0x40000000];
const [CLONE_NEWUSER, AF_VSOCK, EPERM, ENOSYS] = [0x10000000, 40, 1, 38];
const [EQUALS, HAS_BITS] = [0x15, 0x45];
const [NUMBER, ARCHITECTURE, FIRST_ARGUMENT, SECOND_ARGUMENT] = [0, 4, 16, 24];
/** TIOCSTI and TIOCLINUX, by which a program types into its own terminal. */
const TYPING_REQUESTS = [0x5412, 0x541c];

const load = (offset: number): Instruction => [0x20, 0, 0, offset];
const fail = (errno: number): Instruction => [0x06, 0, 0, 0x50000 | errno];
const ALLOW: Instruction = [0x06, 0, 0, 0x7fff0000];

const when = (test: number, operand: number, then: Instruction[]): Instruction[] => [
  [test, 0, then.length, operand],
  ...then,
];
const refuseArgument = (call: number, test: number, operand: number): Instruction[] =>
  when(EQUALS, call, [load(FIRST_ARGUMENT), ...when(test, operand, [fail(EPERM)]), ALLOW]);

/**
 * Refuses what namespaces leave open: new user namespaces, the user's kernel keyring, and sockets to a
 * hypervisor, by which WSL starts Windows programs. Calls whose arguments a filter cannot read look
 * absent, so that programs fall back. Undefined on other processors.
 *
 * An `agent` may make user namespaces, since its own sandbox needs them. It has the person's real terminal, so it
 * must not type there what their shell would later run.
 */
export function systemCallFilter(subject: 'command' | 'agent' = 'command'): Buffer | undefined {
  const calls = ARCHITECTURES[process.arch];
  if (!calls) return undefined;
  const withoutUserNamespaces = [
    ...when(EQUALS, CLONE3, [fail(ENOSYS)]),
    ...refuseArgument(calls.clone, HAS_BITS, CLONE_NEWUSER),
    ...refuseArgument(calls.unshare, HAS_BITS, CLONE_NEWUSER),
  ];
  const withoutTyping = when(EQUALS, calls.ioctl, [
    load(SECOND_ARGUMENT),
    ...TYPING_REQUESTS.flatMap((request) => when(EQUALS, request, [fail(EPERM)])),
    ALLOW,
  ]);
  const program: Instruction[] = [
    load(ARCHITECTURE),
    [EQUALS, 1, 0, calls.id],
    fail(ENOSYS),
    load(NUMBER),
    ...when(HAS_BITS, X32_CALL, [fail(ENOSYS)]),
    ...[IO_URING_SETUP, ...calls.keyring].flatMap((call) => when(EQUALS, call, [fail(ENOSYS)])),
    ...(subject === 'command' ? withoutUserNamespaces : withoutTyping),
    ...refuseArgument(calls.socket, EQUALS, AF_VSOCK),
    ALLOW,
  ];
  const bytes = Buffer.alloc(program.length * 8);
  program.forEach(([code, ifTrue, ifFalse, operand], index) => {
    bytes.writeUInt16LE(code, index * 8);
    bytes.set([ifTrue, ifFalse], index * 8 + 2);
    bytes.writeUInt32LE(operand, index * 8 + 4);
  });
  return bytes;
}
