// The passages: what to mark in one, and which part to show first. A span is { start, end }, by offsets in the text.

const EXCERPT_LENGTH = 200;
// How much of an excerpt comes before its first mark.
const EXCERPT_LEAD = 40;
// A word is common if more than this share of a sample of texts have it, and more than a few of them.
const COMMON = { share: 0.12, few: 4, sample: 150 };
const UNSPACED = /[\p{scx=Han}\p{scx=Hira}\p{scx=Kana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/u;
const SPACED_LETTER = `(?!${UNSPACED.source})[\\p{L}\\p{N}]`;

function passageAt(position) {
  const [id, title, doc, page, collection, text] = data.passages[position];
  return { id, title, doc, page, collection, text };
}

const segmenter = new Intl.Segmenter(undefined, { granularity: "word" });

// Text in one case and Unicode form, without accents or the vowel points of Hebrew and Arabic.
function folded(text) {
  return text
    .normalize("NFKD")
    .replace(/[\u0300-\u036f\u05b0-\u05bd\u0640\u064b-\u065f]/g, "")
    .toLowerCase();
}

function wordsOf(text) {
  const words = [];
  for (const { segment, index, isWordLike } of segmenter.segment(text)) {
    if (isWordLike) words.push({ word: folded(segment), start: index, end: index + segment.length });
  }
  return words;
}

function commonWordsOf(texts) {
  const sample = texts.filter((_, index) => index % Math.ceil(texts.length / COMMON.sample) === 0);
  const counts = new Map();
  for (const text of sample) {
    for (const word of new Set(wordsOf(text).map(({ word }) => word))) counts.set(word, (counts.get(word) ?? 0) + 1);
  }
  const limit = Math.max(COMMON.few, sample.length * COMMON.share);
  return [...counts.keys()].filter((word) => counts.get(word) > limit);
}

// The stop words of this report, in whatever language. Queries have their own, such as "my".
let stopWords = null;
function findStopWords() {
  const passages = data.passages.map((_, position) => passageAt(position).text).filter(Boolean);
  return new Set([passages, data.cases.map(({ query }) => query)].flatMap(commonWordsOf));
}

// The words of a query that are worth marking: those that are not common or, if all are, all of them.
function tellingWords(query) {
  stopWords ??= findStopWords();
  const words = wordsOf(query).map(({ word }) => word);
  const rare = words.filter((word) => !stopWords.has(word));
  return new Set(rare.length > 0 ? rare : words);
}

// Where a text has a quote, whatever its case, its white space and the style of its quotation marks and dashes.
function spanOfQuote(text, quote) {
  const pattern = quote
    .trim()
    .replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")
    .replace(/['"‘’“”]/g, "['\"‘’“”]")
    .replace(/\p{Pd}/gu, "\\p{Pd}")
    .replace(/\s+/g, "\\s+");
  // "5 days" is not in "15 days". But a script without spaces has a letter on both sides of any quote.
  const edge = `(?!(?<=${SPACED_LETTER})${SPACED_LETTER})`;
  const match = new RegExp(edge + pattern + edge, "iu").exec(text);
  return match && { start: match.index, end: match.index + match[0].length };
}

// The spans of these quotes and of these words in a text, each kind in order.
function marksIn(text, words, quotes) {
  const spans = quotes.map((quote) => spanOfQuote(text, quote)).filter(Boolean);
  return {
    quotes: spans.sort((a, b) => a.start - b.start),
    words: wordsOf(text).filter(({ word }) => words.has(word)),
  };
}

// The span to show of a long text: from just before its first quote, or else where it has most of the query's words.
function excerptOf(text, marks) {
  if (text.length <= EXCERPT_LENGTH + EXCERPT_LEAD) return { start: 0, end: text.length };
  const startBefore = (span) => Math.max(0, Math.min(span.start - EXCERPT_LEAD, text.length - EXCERPT_LENGTH));
  const wordsFrom = (start) => {
    const within = marks.words.filter((span) => span.start >= start && span.end <= start + EXCERPT_LENGTH);
    return new Set(within.map(({ word }) => word)).size;
  };
  const [quote] = marks.quotes;
  const starts = quote ? [startBefore(quote)] : [0, ...marks.words.map(startBefore)];
  const start = starts.reduce((best, other) => (wordsFrom(other) > wordsFrom(best) ? other : best));
  const end = Math.max(start + EXCERPT_LENGTH, Math.min(quote?.end ?? 0, start + 2 * EXCERPT_LENGTH));

  const segments = segmenter.segment(text);
  const last = segments.containing(Math.min(end, text.length) - 1);
  return { start: segments.containing(start).index, end: last.index + last.segment.length };
}

// A span of a text as nodes, with its quotes marked, and the query's words inside and outside them.
function markedText(text, marks, span = { start: 0, end: text.length }) {
  const plain = ({ start, end }) => text.slice(start, end);
  const withWords = (part) => wrapped(part, marks.words, "mark.word", plain);
  return [span.start > 0 && "… ", wrapped(span, marks.quotes, "mark.quote", withWords), span.end < text.length && " …"];
}

// What `draw` gives for each part of a span, inside an element where the part is one of the `inner` spans.
function wrapped(span, inner, selector, draw) {
  const nodes = [];
  let done = span.start;
  for (const each of inner) {
    const part = { start: Math.max(each.start, done), end: Math.min(each.end, span.end) };
    if (part.start >= part.end) continue;
    nodes.push(draw({ start: done, end: part.start }), el(selector, {}, draw(part)));
    done = part.end;
  }
  return [nodes, draw({ start: done, end: span.end })];
}
