import { edit, prints, twin } from '..';
import { cSources } from '../parts/languages';

twin('build with CMake in a folder of any name, edit, build again and test', {
  uses: [cSources],
  files: {
    '.gitignore': '/cmake-build-debug\n',
    'CMakeLists.txt':
      'cmake_minimum_required(VERSION 3.20)\nproject(shop C)\nadd_executable(shop main.c cart.c)\nenable_testing()\nadd_test(runs shop)\n',
  },
  unstable: ['cmake-build-debug/Testing', '**/CMakeFiles/{CMakeOutput.log,CMakeConfigureLog.yaml}'],
  steps: [
    'cmake -B cmake-build-debug',
    prints('cmake --build cmake-build-debug && cmake-build-debug/shop', 'total 6'),
    edit('cart.c', '* 2', '* 4'),
    prints('cmake --build cmake-build-debug && cmake-build-debug/shop', 'total 12'),
    'ctest --test-dir cmake-build-debug',
  ],
});
