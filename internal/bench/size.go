package main

import (
	"fmt"
	"os"
	"path/filepath"
)

func (b *bench) sizes() {
	for _, name := range []string{"stb_image", "json"} {
		pack, zipped := b.path(name+".sbpack"), b.path(name+".dump.zst")
		run(b.ask(name, "pack", "--force", "-o", pack)...)
		run("zstd", "-12", "--long=27", "-f", b.dump(name), "-o", zipped)
		report(b, "Store of "+name, "`-print-changed=quiet` text", fileSize(b.store(name)), fileSize(b.dump(name)), 0.12)
		report(b, "Pack of "+name, "that under `zstd -12 --long=27`", fileSize(pack), fileSize(zipped), 0.3)
	}
	b.buildPack()
}

// sharedHeaders is one file of a C++ build. Each does its own work with the same containers.
const sharedHeaders = `#include <algorithm>
#include <map>
#include <sstream>
#include <string>
#include <vector>
struct Item%[1]d { std::string name; long weight[%[1]d]; };
std::string report%[1]d(std::vector<std::string> words) {
	std::map<std::string, int> counts;
	std::vector<Item%[1]d> items;
	std::sort(words.begin(), words.end());
	for (auto &word : words) if (++counts[word] == %[1]d) items.push_back({word, {long(word.size())}});
	std::ostringstream out;
	for (auto &item : items) out << item.name << item.weight[0] * %[1]d;
	return out.str();
}
`

func (b *bench) buildPack() {
	dir := b.project("cxx", "CXX = "+clang+"\nCXXFLAGS = -O2 -g\nall: 1.o 2.o 3.o 4.o 5.o 6.o 7.o 8.o\n")
	for i := 1; i <= 8; i++ {
		check(os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".cpp")), fmt.Appendf(nil, sharedHeaders, i), 0o644))
	}
	b.packTogether("8 C++ files on the same headers, with `-g`", dir)
	b.packTogether("zlib's examples", b.project("examples", examplesMakefile))
}

// packTogether records the build in a folder, and packs it.
func (b *bench) packTogether(what, dir string) {
	stores, pack := filepath.Join(dir, "packed"), filepath.Join(dir, "stores.sbpack")
	run(b.sbstore, "record", "--force", "--dir", stores, "--", "make", "-B", "-j2", "-C", dir)
	var apart megabytes
	for _, store := range must(filepath.Glob(filepath.Join(stores, "*.db"))) {
		run(b.sbstore, "-s", store, "pack", "--force", "-o", pack)
		apart += fileSize(pack)
	}
	run(b.sbstore, "-s", stores, "pack", "--force", "-o", pack)
	report(b, "Pack of a build: "+what, "a pack for each store", fileSize(pack), apart, 0)
}
