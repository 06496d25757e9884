// node build.js FILE.cpp LICENSES: bundles the page, and writes it as the definition of src/server/assets.h.
import { readFileSync, writeFileSync } from "node:fs";
import { basename, extname } from "node:path";
import { argv } from "node:process";
import { build } from "esbuild";

const types = {
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".css": "text/css; charset=utf-8",
  ".svg": "image/svg+xml",
};

const { outputFiles, metafile } = await build({
  entryPoints: ["src/index.html", "src/icon.svg", "src/main.tsx"],
  loader: { ".html": "copy", ".svg": "copy", ".md": "text" },
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  outdir: "bundle",
  write: false,
  metafile: true,
});

const packages = new Set(
  Object.keys(metafile.inputs).flatMap((path) => /(?<=node_modules\/)(?:@[^/]+\/)?[^/]+/.exec(path) ?? []),
);
const licenseOf = (name) => `${name}\n\n${readFileSync(`node_modules/${name}/LICENSE`, "utf8")}`;
writeFileSync(argv[3], [...packages].sort().map(licenseOf).join("\n\n"));

function literal(bytes) {
  const text = Array.from(bytes, (byte) => {
    const character = String.fromCharCode(byte);
    return /[ -~]/.test(character) && !/["\\?]/.test(character)
      ? character
      : `\\${byte.toString(8).padStart(3, "0")}`;
  });
  return `{"${text.join("")}", ${bytes.length}}`;
}

const assets = outputFiles.map(
  (file) => `{"${basename(file.path)}", "${types[extname(file.path)]}", ${literal(file.contents)}}`,
);
writeFileSync(
  argv[2],
  `#include "server/assets.h"
std::span<const accelscope::server::Asset> accelscope::server::assets() {
  static constexpr Asset kAssets[]{${assets.join(",\n")}};
  return kAssets;
}
`,
);
