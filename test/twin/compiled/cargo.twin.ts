import { edit, prints, twin } from '..';
import { installed } from '../harness/machine/disk';

const TOOLCHAIN = '~/.rustup/toolchains/stable';

twin('build with Cargo, edit, build again and test', {
  mounts: { [TOOLCHAIN]: installed('twin-rust') },
  path: ['~/.cargo/bin'],
  files: {
    '~/.cargo/config.toml': '[target.\'cfg(unix)\']\nlinker = "cc"\n[alias]\ngo = "run -q"\n',
    '.gitignore': '/target\n',
    'Cargo.toml': '[package]\nname = "shop"\nversion = "1.0.0"\nedition = "2021"\n',
    'src/main.rs': 'fn main() {\n    println!("total {}", 3 * 2);\n}\n#[test]\nfn runs() {\n    main()\n}\n',
  },
  prepare: `
    mkdir ~/.cargo/bin && ln -s ${TOOLCHAIN}/bin/{cargo,rustc,rustdoc} ~/.cargo/bin
    cargo generate-lockfile && git add -A && git commit -qm Lock`,
  unstable: ['target/debug/*', 'target/.rustc_info.json'],
  steps: [
    prints('cargo build && target/debug/shop', 'total 6'),
    edit('src/main.rs', '* 2', '* 4'),
    prints('cargo go', 'total 12'),
    'cargo test',
  ],
  afterwards: ['target/debug/shop', 'cargo build -v 2>&1 | grep Fresh'],
});
