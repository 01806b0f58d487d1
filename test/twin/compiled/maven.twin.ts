import { edit, prints, twin } from '..';
import { javaSources } from '../parts/languages';
import { allowedMirror } from '../parts/mirror';

const plugin = (name: string, version: string): string =>
  `<plugin><artifactId>maven-${name}-plugin</artifactId><version>${version}</version></plugin>`;

twin('build with Maven from an allowed mirror, edit and build again', {
  uses: [javaSources, allowedMirror],
  // Debian's repository of Maven's plug-ins is what the mirror serves.
  prepare: 'mkdir -p /srv/mirror && ln -s /usr/share/maven-repo /srv/mirror/maven',
  files: {
    '~/.m2/settings.xml': `<settings><mirrors><mirror>
  <id>company</id><mirrorOf>*</mirrorOf><url>http://mirror.example.test/maven</url>
</mirror></mirrors></settings>
`,
    '.gitignore': 'target\n',
    'pom.xml': `<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>com.example</groupId><artifactId>shop</artifactId><version>1.0</version>
  <properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target></properties>
  <build><plugins>${plugin('resources', '3.3.0')}${plugin('compiler', '3.10.1')}</plugins></build>
</project>
`,
  },
  steps: [
    'mvn -B -q compile',
    prints('java -cp target/classes Shop', 'total 6'),
    edit('src/main/java/Shop.java', '* 2', '* 4'),
    'mvn -B -q compile',
    prints('java -cp target/classes Shop', 'total 12'),
  ],
});
