import { expect, test } from "vitest";
import { coversHost } from "./domains.js";
import { addressProblem } from "./proxy.js";
import { seatbeltProfile } from "./seatbelt.js";

test.each([
  ["a.com", "A.com.", true],
  ["a.com", "b.a.com", false],
  ["a.com", "axcom", false],
  ["*.a.com", "c.b.a.com", true],
  ["*.a.com", "a.com", false],
  ["*.a.com", "nota.com", false],
  ["api.*.com", "api.a.b.com", false],
  ["a.com:443", "a.com", true],
  ["a.com:80", "a.com", false],
  ["bücher.example", "xn--bcher-kva.example", true],
  ["[::1]:443", "[::1]", true],
])("%s covers %s on port 443: %s", (pattern, host, covers) => {
  expect(coversHost(pattern, host, 443)).toBe(covers);
});

test.each([
  ["a.com", "93.184.216.34", false, true],
  ["npm.corp", "10.1.2.3", true, true],
  ["npm.corp", "10.1.2.3", false, false],
  ["a.com", "127.0.0.1", true, false],
  ["a.com", "169.254.1.1", true, false],
  ["a.com", "::ffff:127.0.0.1", true, false],
  ["localhost", "127.0.0.1", true, true],
])("%s at %s, named exactly: %s, may be reached: %s", (host, address, isNamedExactly, mayReach) => {
  expect(addressProblem(host, address, isNamedExactly) === undefined).toBe(mayReach);
});

test("a Seatbelt profile denies by default, keeps paths as text, and puts inner zones last", () => {
  const zones = [
    { path: '/a "b"', access: "write", isDirectory: true },
    { path: '/a "b"/.env', access: "none", isDirectory: false },
  ] as const;
  const profile = seatbeltProfile({
    zones,
    cwd: "/",
    folder: "",
    unixSockets: [],
    allowLocalBinding: false,
    proxies: [],
  });
  expect(profile).toMatch(
    /\(deny default\).*\(allow file-write\* \(subpath "\/a \\"b\\""\)\).*\(deny file-read\* \(subpath "\/a \\"b\\"\/\.env"\)\)/s,
  );
  expect(profile).not.toMatch("network");
});
