//! Indexes and searches with Tantivy.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fs::{self, File};
use std::hint::black_box;
use std::io::{BufRead, BufReader};
use std::time::Instant;

use anyhow::{Context, Result, bail};
use peer_drivers::{Schedule, dispatch, run_load};
use serde::Deserialize;
use serde_json::{Value, json};
use tantivy::collector::TopDocs;
use tantivy::indexer::NoMergePolicy;
use tantivy::query::{BooleanQuery, Occur, PhraseQuery, Query, TermQuery};
use tantivy::schema::{
    Field, IndexRecordOption, STORED, STRING, Schema, TextFieldIndexing, TextOptions, Value as _,
};
use tantivy::tokenizer::{
    Language, LowerCaser, SimpleTokenizer, Stemmer, StopWordFilter, TextAnalyzer,
};
use tantivy::{DocAddress, Index, IndexWriter, Score, Searcher, TantivyDocument, Term};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const USAGE: &str = "usage: tantivy-driver COMMAND
  index DIR CORPUS THREADS    four fields with positions and stored text, timed
  build DIR CORPUS RECORD     one field with `frequencies` or `positions`, in one segment
  hits  DIR STOP_WORDS QUERIES
  bench DIR STOP_WORDS QUERIES WARMUP K THREADS";
const ANALYZER: &str = "english";
const JOINED_FIELD: &str = "text";
const BUFFER_BYTES_PER_THREAD: usize = 1 << 30;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Source<'a> {
    #[serde(borrow)]
    id: Cow<'a, str>,
    #[serde(borrow)]
    title: Cow<'a, str>,
    #[serde(borrow)]
    summary: Cow<'a, str>,
    headings: Vec<String>,
    #[serde(borrow)]
    body: Cow<'a, str>,
}

fn analyzer(stop_words: impl IntoIterator<Item = String>) -> TextAnalyzer {
    let stop_words: HashSet<String> = stop_words.into_iter().collect();
    let words = TextAnalyzer::builder(SimpleTokenizer::default()).filter(LowerCaser);
    let stemmer = Stemmer::new(Language::English);
    if stop_words.is_empty() {
        return words.filter(stemmer).build();
    }
    words
        .filter(StopWordFilter::remove(stop_words))
        .filter(stemmer)
        .build()
}

fn text_options(record: IndexRecordOption) -> TextOptions {
    let indexing = TextFieldIndexing::default()
        .set_tokenizer(ANALYZER)
        .set_index_option(record);
    TextOptions::default().set_indexing_options(indexing)
}

/// Writes and commits the corpus. `fields` take the id, title, summary, headings and body.
fn write(index: &Index, fields: [Field; 5], corpus: &str, threads: usize) -> Result<IndexWriter> {
    index.tokenizers().register(ANALYZER, analyzer([]));
    let mut writer = index.writer_with_num_threads(threads, threads * BUFFER_BYTES_PER_THREAD)?;
    writer.set_merge_policy(Box::new(NoMergePolicy));
    let [id, title, summary, headings, body] = fields;
    for line in BufReader::with_capacity(1 << 20, File::open(corpus)?).lines() {
        let line = line?;
        let source: Source = serde_json::from_str(&line)?;
        let mut document = TantivyDocument::with_capacity(line.len());
        let mut add = |field, text: &str| {
            if !text.is_empty() {
                document.add_text(field, text);
            }
        };
        add(id, &source.id);
        add(title, &source.title);
        add(summary, &source.summary);
        source.headings.iter().for_each(|text| add(headings, text));
        add(body, &source.body);
        writer.add_document(document)?;
    }
    writer.commit()?;
    Ok(writer)
}

fn index(folder: &str, corpus: &str, threads: usize) -> Result<Value> {
    let start = Instant::now();
    let mut schema = Schema::builder();
    let id = schema.add_text_field("id", STRING | STORED);
    let options = text_options(IndexRecordOption::WithFreqsAndPositions).set_stored();
    let [title, summary, headings, body] = ["title", "summary", "headings", "body"]
        .map(|name| schema.add_text_field(name, options.clone()));
    let index = Index::create_in_dir(folder, schema.build())?;
    let _writer = write(
        &index,
        [id, title, summary, headings, body],
        corpus,
        threads,
    )?;
    let documents = index.reader()?.searcher().num_docs();
    Ok(json!({"documents": documents, "seconds": start.elapsed().as_secs_f64()}))
}

fn build(folder: &str, corpus: &str, record: IndexRecordOption) -> Result<Value> {
    let mut schema = Schema::builder();
    let id = schema.add_text_field("id", STORED);
    let text = schema.add_text_field(JOINED_FIELD, text_options(record));
    let index = Index::create_in_dir(folder, schema.build())?;
    // One thread keeps neighbouring documents together, which helps pruning.
    let mut writer = write(&index, [id, text, text, text, text], corpus, 1)?;
    let segments = index.searchable_segment_ids()?;
    if segments.len() > 1 {
        writer.merge(&segments).wait()?;
    }
    writer.wait_merging_threads()?;
    Ok(json!({"documents": index.reader()?.searcher().num_docs()}))
}

fn terms(analyzer: &mut TextAnalyzer, field: Field, text: &str) -> Vec<Term> {
    let mut terms = Vec::new();
    analyzer
        .token_stream(text)
        .process(&mut |token| terms.push(Term::from_field_text(field, &token.text)));
    terms
}

fn term_query(term: Term) -> Box<dyn Query> {
    Box::new(TermQuery::new(term, IndexRecordOption::WithFreqs))
}

#[derive(Clone)]
struct Engine {
    searcher: Searcher,
    field: Field,
    /// Whether queries have operators, which they do if the index has positions.
    operators: bool,
    without_stop_words: TextAnalyzer,
    with_stop_words: TextAnalyzer,
}

impl Engine {
    fn open(folder: &str, stop_words: &str) -> Result<Self> {
        let index = Index::open_in_dir(folder)?;
        let schema = index.schema();
        let field = schema.get_field(JOINED_FIELD)?;
        let field_type = schema.get_field_entry(field).field_type();
        let record = field_type.get_index_record_option();
        Ok(Self {
            searcher: index.reader()?.searcher(),
            field,
            operators: record.is_some_and(IndexRecordOption::has_positions),
            without_stop_words: analyzer(fs::read_to_string(stop_words)?.lines().map(From::from)),
            with_stop_words: analyzer([]),
        })
    }

    fn search(&mut self, text: &str, k: usize) -> Result<Vec<(Score, DocAddress)>> {
        let query = if self.operators {
            self.with_operators(text)
        } else {
            self.any_word(text)
        };
        let top = TopDocs::with_limit(k).order_by_score();
        Ok(self.searcher.search(query.as_ref(), &top)?)
    }

    fn any_word(&mut self, text: &str) -> Box<dyn Query> {
        let mut words = terms(&mut self.without_stop_words, self.field, text);
        if words.is_empty() {
            words = terms(&mut self.with_stop_words, self.field, text);
        }
        match words.len() {
            1 => term_query(words.remove(0)),
            _ => Box::new(BooleanQuery::new_multiterms_query(words)),
        }
    }

    /// Reads +required and -excluded words, required "phrases", and optional words.
    fn with_operators(&mut self, text: &str) -> Box<dyn Query> {
        let mut clauses = Vec::new();
        for (number, piece) in text.split('"').enumerate() {
            if number % 2 == 1 {
                clauses.extend(self.phrase(Occur::Must, piece));
                continue;
            }
            for word in piece.split_whitespace() {
                if word.starts_with('+') {
                    clauses.extend(self.phrase(Occur::Must, word));
                } else if word.starts_with('-') {
                    clauses.extend(self.phrase(Occur::MustNot, word));
                } else {
                    let free = terms(&mut self.without_stop_words, self.field, word).into_iter();
                    clauses.extend(free.map(|term| (Occur::Should, term_query(term))));
                }
            }
        }
        match clauses[..] {
            [(Occur::Must, _)] => clauses.remove(0).1,
            _ => Box::new(BooleanQuery::new(clauses)),
        }
    }

    fn phrase(&mut self, occur: Occur, text: &str) -> Option<(Occur, Box<dyn Query>)> {
        let mut words = terms(&mut self.with_stop_words, self.field, text);
        match words.len() {
            0 => None,
            1 => Some((occur, term_query(words.remove(0)))),
            _ => Some((occur, Box::new(PhraseQuery::new(words)))),
        }
    }

    fn top_ten_ids(&mut self, text: &str) -> Result<Vec<String>> {
        let field = self.searcher.schema().get_field("id")?;
        let mut ids = Vec::new();
        for (_, address) in self.search(text, 10)? {
            let document: TantivyDocument = self.searcher.doc(address)?;
            let id = document.get_first(field).and_then(|id| id.as_str());
            ids.push(id.context("a document has no id")?.to_owned());
        }
        Ok(ids)
    }

    fn time(&self, log: &str, k: usize, threads: usize) -> Result<Value> {
        let mut engine = self.clone();
        let worker = move |text: &String| engine.search(text, k).map(|hits| drop(black_box(hits)));
        run_load(&read_queries(log)?, vec![worker; threads], Schedule::Once)
    }
}

fn read_queries(log: &str) -> Result<Vec<String>> {
    fs::read_to_string(log)?
        .lines()
        .map(|line| Ok(line.split_once('\t').context("no tab in a query")?.1.into()))
        .collect()
}

fn main() -> Result<()> {
    dispatch(|arguments| match *arguments {
        ["index", folder, corpus, threads] => index(folder, corpus, threads.parse()?),
        ["build", folder, corpus, "frequencies"] => {
            build(folder, corpus, IndexRecordOption::WithFreqs)
        }
        ["build", folder, corpus, "positions"] => {
            build(folder, corpus, IndexRecordOption::WithFreqsAndPositions)
        }
        ["hits", folder, stop_words, queries] => {
            let mut engine = Engine::open(folder, stop_words)?;
            read_queries(queries)?
                .iter()
                .map(|text| engine.top_ten_ids(text))
                .collect()
        }
        ["bench", folder, stop_words, queries, warmup, k, threads] => {
            let engine = Engine::open(folder, stop_words)?;
            engine.time(warmup, k.parse()?, threads.parse()?)?;
            engine.time(queries, k.parse()?, threads.parse()?)
        }
        _ => bail!(USAGE),
    })
}
