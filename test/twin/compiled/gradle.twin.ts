import { edit, prints, twin } from '..';
import { installed } from '../harness/machine/disk';
import { javaSources } from '../parts/languages';

twin('build twice with Gradle and its daemon, with an edit between', {
  uses: [javaSources],
  mounts: { '~/.sdkman/candidates/gradle/9.3.1': installed('twin-gradle') },
  path: ['~/.sdkman/candidates/gradle/current/bin'],
  files: {
    '.gitignore': '.gradle\nbuild\n',
    'settings.gradle': "rootProject.name = 'shop'\n",
    'build.gradle': "plugins { id 'java' }\n",
  },
  prepare: 'ln -s 9.3.1 ~/.sdkman/candidates/gradle/current',
  unstable: ['.gradle', 'build/{tmp,reports}'],
  steps: [
    'gradle -q classes',
    prints('java -cp build/classes/java/main Shop', 'total 6'),
    edit('src/main/java/Shop.java', '* 2', '* 4'),
    'gradle -q classes',
    prints('java -cp build/classes/java/main Shop', 'total 12'),
  ],
});
