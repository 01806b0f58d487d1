import { prints, twin } from '..';
import { allowedMirror } from '../parts/mirror';

twin('reach an allowed host from Java', {
  uses: [allowedMirror],
  files: {
    '/srv/mirror/prices.txt': 'apple 3\n',
    'Prices.java': `public class Prices {
  public static void main(String[] args) throws Exception {
    java.net.URI.create("http://mirror.example.test/prices.txt").toURL().openStream().transferTo(System.out);
  }
}
`,
  },
  steps: [prints('java Prices.java', 'apple 3')],
});
