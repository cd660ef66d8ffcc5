// The search of word_search.py, as a command.
const fs = require("node:fs");
const readline = require("node:readline");

const words = (text) => new Set(text.toLowerCase().match(/[a-z0-9]+/g));
const passages = fs.readFileSync(process.env.SERVED_CORPUS, "utf8").trim().split("\n").map((line) => JSON.parse(line));
const own = passages.map((passage) => words(`${passage.title} ${passage.text}`));
const counts = new Map();
for (const word of own.flatMap((each) => [...each])) counts.set(word, (counts.get(word) ?? 0) + 1);

function search({ query, k, scope, lose }) {
  const asked = [...words(query)];
  const hits = [];
  passages.forEach((passage, place) => {
    const shared = asked.filter((word) => own[place].has(word));
    const score = shared.reduce((sum, word) => sum + Math.floor(100000 / counts.get(word)), 0);
    if (score && (!scope || scope.includes(passage.collection)) && !(lose && place % lose === 0)) {
      hits.push({ ...passage, score });
    }
  });
  return hits.sort((a, b) => b.score - a.score).slice(0, k);
}

readline.createInterface({ input: process.stdin }).on("line", (line) => console.log(JSON.stringify(search(JSON.parse(line)))));
