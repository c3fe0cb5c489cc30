// Adds a bonus for a result whose title contains the whole query, and a larger one in the user guide.
// Sphinx reduces "out-of-sample" to "sample", and orders the many equal scores alphabetically.
Scorer.score = ([docname, title, , , score]) => {
  const query = new URLSearchParams(location.search).get("q").trim().toLowerCase();
  if (!title.toLowerCase().includes(query)) return score;
  return score + (docname.startsWith("api/") ? 10 : 15);
};
