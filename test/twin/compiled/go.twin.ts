import { edit, prints, twin } from '..';
import { go } from '../parts/languages';

twin("build with Go from the user's build cache, edit and build again", {
  uses: [go],
  files: {
    '.gitignore': '/shop\n',
    'go.mod': 'module example.com/shop\n\ngo 1.22\n',
    'main.go': 'package main\n\nfunc main() { println("total", 3*2) }\n',
  },
  prepare: 'go build && rm shop',
  steps: [
    // With `-v`, Go names each package that its cache does not have.
    prints('go build -v 2>&1 && ./shop 2>&1', 'total 6'),
    edit('main.go', '*2', '*4'),
    prints('go build -v 2>&1 && ./shop 2>&1', 'example.com/shop\ntotal 12'),
  ],
});
