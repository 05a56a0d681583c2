// Runs an exported model without Python. onnxruntime-node cannot read a graph's metadata, so the names come
// from the JSON export.
//
//   breathwise export starter -o starter.onnx
//   breathwise export starter -o starter.json
//   node predict.mjs starter.onnx starter.json '{"unevenness_rel": 2.4, "rate_mean_rel": 1.2}'

import { readFileSync } from "node:fs";
import { InferenceSession, Tensor } from "onnxruntime-node";

const [graphFile, rulesFile, ...texts] = process.argv.slice(2);
const { features, classes, rules } = JSON.parse(readFileSync(rulesFile, "utf8"));
const cases = texts.map((text) => JSON.parse(text));

// A nominal feature goes in as its value's index, and whatever is missing as NaN.
function cell(feature, value) {
  if (!feature.values) return value ?? NaN;
  return feature.values.includes(value) ? feature.values.indexOf(value) : NaN;
}

const cells = cases.flatMap((each) => features.map((feature) => cell(feature, each[feature.name])));
const session = await InferenceSession.create(graphFile);
const { label, confidence, by_rules, rule } = await session.run({
  features: new Tensor("float32", cells, [cases.length, features.length]),
});

cases.forEach((each, row) => {
  const name = classes[label.data[row]];
  const reason = by_rules.data[row] ? rules[rule.data[row]].text : "by the assistant";
  console.log(JSON.stringify(each), name === undefined ? "unknown" : `${name} (${confidence.data[row].toFixed(2)}): ${reason}`);
});
