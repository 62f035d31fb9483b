// Package datasets reads the images and series that models learn from, and writes
// what the models produce.
//
// # Input
//
// [Load] returns bytes, channels last, from the embedded digits, a published set,
// a folder of pictures, CIFAR-10's batches, IDX files or a .npy file. [Open] also holds
// images out, and keeps a large set on disk. Formats are told by content, and any file
// but a picture may be gzipped.
// A header is never trusted with an allocation: memory grows only with
// what the file really holds. An error is one line that names the file, the cause
// and the mend.
//
// # Output
//
// Images to write are float32 tensors [N,C,H,W] in [-1, 1]. Values beyond that
// range are clamped, and values that are not finite are refused. No function keeps
// a tensor, so the caller may reuse its memory. [Create] streams images to a grid,
// a folder or a .npy file, and [Animation] collects them into a GIF. Output appears
// whole or not at all.
//
// # Series
//
// [ReadTable] reads a batch of [Series] from CSV, TSV, Parquet, .xlsx or .npy, and
// [WriteResults] writes arrays that have an entry for each of their steps.
// [ReadVariables] reads the named data of a formula, and [CreateChains] writes the
// draws of Markov chains.
//
// No type here is safe for concurrent use, except to read [Images].
package datasets
