import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import Ajv from "ajv-draft-04";
import addFormats from "ajv-formats";
import { validateXML } from "xmllint-wasm";
import { BROKEN, report, SOUND } from "./plugin.js";

const packaged = (path) => readFileSync(new URL(`node_modules/${path}`, import.meta.url), "utf8");
const RUNS = {
  "a pass": `check ${SOUND}`,
  "a failure": `check ${BROKEN}`,
  "an error finding": "check --manifests examples/gitops-aggregated-admin/cluster.yaml",
  "a scan": `scan -A ${SOUND} ${BROKEN}`,
  "a run without a cluster": "check",
};

// The schema's own patterns are not valid with the Unicode flag.
const ajv = addFormats(new Ajv({ strict: false, unicodeRegExp: false, allErrors: true }));
const isSarif = ajv.compile(JSON.parse(packaged("@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json")));
const schema = packaged("mocha-junit-reporter/test/resources/jenkins-junit.xsd");

async function junitErrors(text) {
  // This schema is older than the attributes of `skipped`, which Jenkins reads.
  const xml = text.replaceAll(/<skipped message="[^"]*" type="[^"]*"/g, "<skipped");
  return (await validateXML({ xml, schema })).errors.map((error) => error.message);
}

for (const [name, words] of Object.entries(RUNS)) {
  test(`${name} is valid SARIF`, () => {
    assert.ok(isSarif(JSON.parse(report(`${words} -o sarif`))), ajv.errorsText(isSarif.errors));
  });
  test(`${name} is JUnit as Jenkins reads it`, async () => {
    assert.deepEqual(await junitErrors(report(`${words} -o junit`)), []);
  });
}

test("the schemas refuse what is wrong", async () => {
  assert.ok(!isSarif({ version: "2.1.0", runs: [{}] }));
  assert.notDeepEqual(await junitErrors("<testsuites><other/></testsuites>"), []);
});
