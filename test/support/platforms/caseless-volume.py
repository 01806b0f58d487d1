"""Shows the folder argv[1] at argv[2] as a volume that ignores letter case and Unicode form, beneath argv[3] if given."""
import os
import sys
import unicodedata

from fusepy import FUSE, Operations

backing, point, *only = sys.argv[1:]


def fold(name):
    return unicodedata.normalize('NFD', name).casefold()


def real(path):
    found = backing
    for name in filter(None, path.split('/')):
        folds = not only or (found + '/').startswith(f'{backing}/{only[0]}/')
        names = os.listdir(found) if folds and os.path.isdir(found) else []
        found += '/' + next((other for other in names if fold(other) == fold(name)), name)
    return found


class Caseless(Operations):
    def getattr(self, path, fh=None):
        stats = os.lstat(real(path))
        keys = ('st_mode', 'st_nlink', 'st_size', 'st_uid', 'st_gid', 'st_atime', 'st_mtime', 'st_ctime')
        return {key: getattr(stats, key) for key in keys}

    def readdir(self, path, fh):
        return ['.', '..', *os.listdir(real(path))]

    def open(self, path, flags):
        return os.open(real(path), flags)

    def create(self, path, mode, fi=None):
        return os.open(real(path), os.O_RDWR | os.O_CREAT, mode)

    def read(self, path, size, offset, fh):
        return os.pread(fh, size, offset)

    def write(self, path, data, offset, fh):
        return os.pwrite(fh, data, offset)

    def release(self, path, fh):
        os.close(fh)

    def truncate(self, path, length, fh=None):
        os.truncate(real(path), length)

    def chmod(self, path, mode):
        os.chmod(real(path), mode)

    def mkdir(self, path, mode):
        os.mkdir(real(path), mode)

    def rmdir(self, path):
        os.rmdir(real(path))

    def unlink(self, path):
        os.unlink(real(path))

    def rename(self, old, new):
        os.rename(real(old), real(new))

    def link(self, new, old):
        os.link(real(old), real(new))

    def statfs(self, path):
        stats = os.statvfs(backing)
        return {key: getattr(stats, key) for key in dir(stats) if key.startswith('f_')}


FUSE(Caseless(), point, foreground=True, nothreads=True, allow_other=True, attr_timeout=0)
