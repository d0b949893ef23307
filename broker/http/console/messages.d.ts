// The parts of proto/fieldstone/v1 that the console reads, in their JSON form. Keys whose values are
// zero or empty are left out of it.

export interface Profile {
  scorer: string;
  k1: number;
  b: number;
  titleBonus: number;
  exactTitleFirst: boolean;
  classicScale: boolean;
  fields: Record<string, { weight: number; b: number }>;
}

export interface Collection {
  name: string;
  uid: string;
  schema: { textFields: { name: string }[]; attributes?: { name: string }[] };
  profiles?: Record<string, Partial<Profile>>;
}

export interface FieldExplanation {
  field: string;
  tf: number;
  length: number;
  averageLength: number;
  weight: number;
  norm: number;
  weightedTf: number;
  contribution: number;
}

export interface TermExplanation {
  term: string;
  field?: string;
  df: number;
  idf: number;
  weightedTf: number;
  saturation: number;
  contribution: number;
  fields?: FieldExplanation[];
}

export interface Explanation {
  score: number;
  mismatch?: string;
  terms?: TermExplanation[];
  titleBonus?: number;
  exactTitle?: boolean;
  profile: Profile;
}

export interface TextRange {
  begin?: number;
  end?: number;
}

export interface Snippet {
  field: string;
  range?: TextRange;
  text?: string;
  highlights?: TextRange[];
}

export interface Hit {
  id: string;
  snippets?: Snippet[];
  explanation: Explanation;
}

export interface SearchResponse {
  hits?: Hit[];
  totalHits?: number;
  didYouMean?: string;
  unreachable?: string[];
  lagging?: string[];
}

export interface ReplicaStatus {
  address: string;
  health: string;
  error?: string;
  writer?: boolean;
  documents?: number;
  diskBytes?: number;
  position?: number;
  lagRecords?: number;
  lagSeconds?: number;
}

export interface ShardStatus {
  name: string;
  error?: string;
  writeError?: string;
  documents?: number;
  segments?: number;
  staleSegments?: number;
  diskBytes?: number;
  replicas?: ReplicaStatus[];
}

export interface Status {
  documents?: number;
  collections?: { name: string; documents?: number }[];
  shards?: ShardStatus[];
}

export interface Responses {
  Explain: { explanation: Explanation };
  GetDocument: { document: { json: string } };
  GetStatus: Status;
  ListCollections: { collections?: Collection[]; nextPageToken?: string };
  MultiSearch: { results: ({ response: SearchResponse } | { error: { message: string } })[] };
  UpdateCollection: { collection: Collection };
}
