//! Output layers that give each word a probability, by one softmax or by a tree of smaller ones.

use std::iter;
use std::sync::Arc;

use super::clusters::{Cluster, Clusters, Factoring, Place};
use super::{Exprs, Init, Model};
use crate::error::{Error, ErrorKind, Result, ensure};
use crate::exec::Graph;
use crate::fallible::TryGrow;
use crate::files::quoted;
use crate::graph::{Expr, Shape};
use crate::ops::{Builder, Indices};
use crate::random;
use crate::weights::Parameter;

/// Ids are below this, since a layer keeps a table as long as the largest.
const MAX_IDS: u32 = 1 << 27;
/// DyNet's log-probability for an id that no cluster holds. Its exponential is 0, and 0 times it is not NaN.
const IMPOSSIBLE: f32 = -10_000.0;

/// DyNet's standard, class-factored and hierarchical softmax builders. It keeps nothing of any graph.
/// Each call takes `learns`, without which the parameters get no gradient.
///
/// ```
/// use dynet_rs::{Clusters, Dict, Factoring, Graph, Model, Shape, SoftmaxLayer};
///
/// # fn main() -> dynet_rs::Result<()> {
/// let (clusters, mut dict) = (Clusters::parse(b"pet cat\npet dog\nverb runs", Factoring::Classes)?, Dict::new());
/// let (_, layer) = SoftmaxLayer::factored(&Model::new()?, 2, &clusters, &clusters.ids(&mut dict)?, true)?;
/// let mut graph = Graph::new()?;
/// let x = graph.input(Shape::new(&[2])?, &[0.0, 0.0])?;
/// let loss = layer.loss(&mut graph, true, x, &[dict.convert("dog")?])?;
/// assert!((graph.scalar(loss)? - 4f32.ln()).abs() < 1e-6);
/// # Ok(())
/// # }
/// ```
pub struct SoftmaxLayer {
    /// By cluster. A choice among one member may have none.
    scorers: Vec<Option<Scorer>>,
    /// Without one there is only the root, whose members are the ids.
    tree: Option<Arc<WordTree>>,
}

/// Scores the members of one cluster.
struct Scorer {
    weights: Parameter,
    bias: Option<Parameter>,
    /// Whether there are two members, of which the second always scores 0.
    is_binary: bool,
}

struct WordTree {
    clusters: Arc<Vec<Cluster>>,
    /// The clusters depth first, which is the order of their parameters.
    order: Vec<u32>,
    /// The id of each word of the file.
    ids: Vec<u32>,
    /// By id.
    places: Vec<Option<Place>>,
}

impl SoftmaxLayer {
    /// One softmax over `classes` ids, with its parameters in a new sub-collection.
    pub fn standard(model: &Model, input_size: usize, classes: usize, has_bias: bool) -> Result<(Model, Self)> {
        Shape::new(&[classes, input_size]).map_err(|error| error.during("softmax_layer_standard"))?;
        let own = model.add_subcollection("standard-softmax-builder")?;
        let scorer = Scorer::add_to(&own, classes, input_size, has_bias)?;
        Ok((own, Self::flat(Some(scorer))))
    }

    /// The same on parameters that exist: a matrix with a row for each id, and perhaps a bias.
    pub fn from_parameters(weights: Parameter, bias: Option<Parameter>) -> Self {
        Self::flat(Some(Scorer { weights, bias, is_binary: false }))
    }

    /// One cluster of a hierarchical softmax, for a tree that the caller keeps. Its parameters go in `model` itself.
    pub fn cluster(model: &Model, input_size: usize, members: usize) -> Result<Self> {
        Scorer::in_hierarchy(model, members, input_size, true).map(Self::flat)
    }

    /// A softmax for each cluster, with the parameters in a new sub-collection. `ids` number the clusters' words, and
    /// must be distinct and below 2^27. DyNet's hierarchical softmax always has biases.
    pub fn factored(
        model: &Model,
        input_size: usize,
        clusters: &Clusters,
        ids: &[u32],
        has_bias: bool,
    ) -> Result<(Model, Self)> {
        let tree = Shape::new(&[input_size]).and_then(|_| WordTree::new(clusters, ids));
        let tree = Arc::new(tree.map_err(|error| error.during("softmax_layer_factored"))?);
        let own = model.add_subcollection(match clusters.factoring {
            Factoring::Classes => "class-factored-softmax-builder",
            Factoring::Hierarchy => "hsm-builder",
        })?;
        let layer = Self::with_scorers(Some(tree.clone()), |cluster| {
            let members = tree.clusters[cluster].members.len();
            match clusters.factoring {
                Factoring::Hierarchy => Scorer::in_hierarchy(&own, members, input_size, has_bias),
                Factoring::Classes if members == 1 && cluster > 0 => Ok(None),
                Factoring::Classes => Scorer::add_to(&own, members, input_size, has_bias).map(Some),
            }
        })?;
        Ok((own, layer))
    }

    /// A layer like this one with new parameters, which go in `model` itself.
    pub fn renewed(&self, model: &Model) -> Result<Self> {
        Self::with_scorers(self.tree.clone(), |cluster| {
            let Some(Scorer { weights, bias, is_binary }) = &self.scorers[cluster] else { return Ok(None) };
            let new = Scorer::add_to(model, weights.shape().rows(), weights.shape().cols(), bias.is_some())?;
            Ok(Some(Scorer { is_binary: *is_binary, ..new }))
        })
    }

    /// Minus the log-probability of an id, with one id for each batch element of `x`.
    pub fn loss(&self, graph: &mut Builder, learns: bool, x: Expr, ids: &[u32]) -> Result<Expr> {
        graph.build("softmax_layer_loss", &[x], |graph| {
            let shape = graph.shape(x)?;
            ensure!(shape.is_vector(), "the input must be a vector");
            ensure!(ids.len() == shape.batch(), "{} ids do not match a batch of {}", ids.len(), shape.batch());
            let Some(tree) = &self.tree else {
                let scores = self.scores(graph, learns, x, 0)?;
                return graph.pickneglogsoftmax(scores, Indices::Fixed(ids));
            };
            if let [id] = *ids {
                return self.path_loss(graph, learns, x, tree, id);
            }
            // The planner joins again the elements that meet in a cluster.
            let mut losses = Vec::new();
            for (element, &id) in iter::zip(0.., ids) {
                let x = graph.pick_batch_elems(x, Indices::Fixed(&[element]))?;
                losses.try_push(self.path_loss(graph, learns, x, tree, id)?)?;
            }
            graph.concatenate_to_batch(&losses)
        })
    }

    /// The log-probability of every id up to the largest. One that no cluster holds gets -10,000.
    pub fn log_distribution(&self, graph: &mut Builder, learns: bool, x: Expr) -> Result<Expr> {
        graph.build("softmax_layer_log_distribution", &[x], |graph| match &self.tree {
            Some(tree) => self.tree_distribution(graph, learns, x, tree),
            None => self.scores(graph, learns, x, 0).and_then(|scores| graph.log_softmax(scores)),
        })
    }

    /// Scores whose softmax is that distribution.
    pub fn logits(&self, graph: &mut Builder, learns: bool, x: Expr) -> Result<Expr> {
        graph.build("softmax_layer_logits", &[x], |graph| match &self.tree {
            Some(tree) => self.tree_distribution(graph, learns, x, tree),
            None => self.scores(graph, learns, x, 0),
        })
    }

    /// The scores of one cluster's members. Cluster 0 is the root, and class `k` of a file is cluster `k + 1`.
    pub fn cluster_logits(&self, graph: &mut Builder, learns: bool, x: Expr, cluster: usize) -> Result<Expr> {
        graph.build("softmax_layer_cluster_logits", &[x], |graph| {
            ensure!(cluster < self.scorers.len(), "there is no cluster {cluster} among {}", self.scorers.len());
            self.scores(graph, learns, x, cluster as u32)
        })
    }

    /// Draws an id for the unbatched vector `x`, evaluating only the clusters on the way to it.
    /// The draw follows from `seed`, or without one from the library's generator.
    pub fn sample(&self, graph: &mut Graph, x: Expr, seed: Option<u64>) -> Result<u32> {
        let key = seed.unwrap_or_else(random::new_stream);
        self.descend(graph, x, key).map_err(|error| graph.blame("softmax_layer_sample", &[x], error))
    }

    fn descend(&self, graph: &mut Graph, x: Expr, key: u64) -> Result<u32> {
        let (shape, mut cluster, mut chances) = (graph.shape(x)?, 0, Vec::new());
        ensure!(shape.size() == shape.rows(), "the input must be one vector");
        loop {
            let mut index = 0;
            if self.scorers[cluster as usize].is_some() {
                let softmax = graph.build("softmax_layer_sample", &[x], |graph| {
                    self.scores(graph, false, x, cluster).and_then(|scores| graph.softmax(scores, 0))
                })?;
                chances.try_resize(graph.shape_ref(softmax)?.size(), 0.0)?;
                graph.read_value(softmax, &mut chances)?;
                index = draw(&chances, random::bits(key, cluster.into()))?;
            }
            let Some(tree) = &self.tree else { return Ok(index as u32) };
            let Cluster { members, holds_words, .. } = &tree.clusters[cluster as usize];
            if *holds_words {
                return Ok(tree.ids[members[index] as usize]);
            }
            cluster = members[index];
        }
    }

    fn flat(scorer: Option<Scorer>) -> Self {
        Self { scorers: vec![scorer], tree: None }
    }

    fn with_scorers(tree: Option<Arc<WordTree>>, add: impl Fn(usize) -> Result<Option<Scorer>>) -> Result<Self> {
        let (order, mut scorers) = (tree.as_ref().map_or(&[0][..], |tree| &tree.order), Vec::new());
        scorers.try_extend(order.iter().map(|_| None))?;
        for &cluster in order {
            scorers[cluster as usize] = add(cluster as usize)?;
        }
        Ok(Self { scorers, tree })
    }

    fn scores(&self, graph: &mut Builder, learns: bool, x: Expr, cluster: u32) -> Result<Expr> {
        let Some(scorer) = &self.scorers[cluster as usize] else { return row_like(graph, x, 0.0) };
        let scores = scorer.product(graph, learns, x)?;
        if !scorer.is_binary {
            return Ok(scores);
        }
        let zero = row_like(graph, x, 0.0)?;
        graph.concatenate(&[scores, zero], 0)
    }

    fn path_loss(&self, graph: &mut Builder, learns: bool, x: Expr, tree: &WordTree, id: u32) -> Result<Expr> {
        let (leaf, mut terms) = (tree.places.get(id as usize).copied().flatten(), Exprs::new());
        ensure!(leaf.is_some(), "no cluster holds id {id}");
        for Place { cluster, index } in iter::successors(leaf, |place| tree.clusters[place.cluster as usize].parent) {
            let Some(scorer) = &self.scorers[cluster as usize] else { continue };
            let scores = scorer.product(graph, learns, x)?;
            terms.try_reserve(1)?;
            terms.push(match scorer.is_binary {
                true => {
                    let margin = if index == 0 { scores } else { graph.negate(scores)? };
                    graph.log_sigmoid(margin).and_then(|log| graph.negate(log))?
                }
                false => graph.pickneglogsoftmax(scores, Indices::Fixed(&[index]))?,
            });
        }
        match *terms {
            [] => row_like(graph, x, 0.0),
            [term] => Ok(term),
            _ => graph.sum(&terms),
        }
    }

    fn tree_distribution(&self, graph: &mut Builder, learns: bool, x: Expr, tree: &WordTree) -> Result<Expr> {
        // For each cluster, the log-probabilities of its members. A parent comes before its children.
        let (mut of_members, mut leaves, mut rows) = (Vec::new(), Vec::new(), Vec::new());
        let mut next_row = 0..;
        rows.try_resize(tree.places.len(), tree.ids.len() as u32)?;
        for (position, cluster) in iter::zip(0.., tree.clusters.iter()) {
            let scores = self.scores(graph, learns, x, position)?;
            let mut result = graph.log_softmax(scores)?;
            if let Some(Place { cluster, index }) = cluster.parent {
                let own = graph.pick_range(of_members[cluster as usize], index as usize, index as usize + 1, 0)?;
                result = graph.add(result, own)?;
            }
            of_members.try_push(result)?;
            if cluster.holds_words {
                leaves.try_push(result)?;
                for (&word, row) in iter::zip(&cluster.members, &mut next_row) {
                    rows[tree.ids[word as usize] as usize] = row;
                }
            }
        }
        leaves.try_push(row_like(graph, x, IMPOSSIBLE)?)?;
        let by_cluster = graph.concatenate(&leaves, 0)?;
        graph.select_rows(by_cluster, Indices::Fixed(&rows))
    }
}

impl Scorer {
    fn add_to(model: &Model, rows: usize, input_size: usize, has_bias: bool) -> Result<Self> {
        let weights = model.add_parameter("", Shape::new(&[rows, input_size])?, Init::default())?;
        let bias = has_bias.then(|| model.add_parameter("", Shape::new(&[rows])?, Init::Constant(0.0)));
        Ok(Self { weights, bias: bias.transpose()?, is_binary: false })
    }

    fn in_hierarchy(model: &Model, members: usize, input_size: usize, has_bias: bool) -> Result<Option<Self>> {
        Ok(match members {
            1 => None,
            2 => Some(Self { is_binary: true, ..Self::add_to(model, 1, input_size, has_bias)? }),
            _ => Some(Self::add_to(model, members, input_size, has_bias)?),
        })
    }

    fn product(&self, graph: &mut Builder, learns: bool, x: Expr) -> Result<Expr> {
        let weights = graph.weight(&self.weights, learns)?;
        match &self.bias {
            Some(bias) => graph.weight(bias, learns).and_then(|bias| graph.add_product(bias, weights, x)),
            None => graph.matmul(weights, x),
        }
    }
}

impl WordTree {
    fn new(file: &Clusters, ids: &[u32]) -> Result<Self> {
        let (clusters, words) = (file.clusters.clone(), file.words());
        ensure!(ids.len() == words.len(), "{} ids do not match {} words", ids.len(), words.len());
        let largest = ids.iter().copied().max().unwrap_or(0);
        ensure!(largest < MAX_IDS, "id {largest} is not below the limit of {MAX_IDS}");
        let mut tree = Self { clusters, order: Vec::new(), ids: Vec::new(), places: Vec::new() };
        tree.ids.try_extend(ids.iter().copied())?;
        tree.places.try_resize(largest as usize + 1, None)?;
        let mut pending = vec![0];
        while let Some(cluster) = pending.pop() {
            tree.order.try_push(cluster)?;
            let Cluster { members, holds_words, .. } = &tree.clusters[cluster as usize];
            if !holds_words {
                pending.try_extend(members.iter().rev().copied())?;
                continue;
            }
            for (index, &word) in iter::zip(0.., members) {
                let id = ids[word as usize];
                if let Some(other) = tree.places[id as usize].replace(Place { cluster, index }) {
                    let other = tree.clusters[other.cluster as usize].members[other.index as usize];
                    let (a, b) = (quoted(words.word(other)?), quoted(words.word(word)?));
                    let advice = "read the clusters before the dictionary is frozen";
                    return Err(Error::invalid(format_args!("{a} and {b} both have id {id}: {advice}")));
                }
            }
        }
        Ok(tree)
    }
}

/// One row of `value`, with the columns and batch of `x`.
fn row_like(graph: &mut Builder, x: Expr, value: f32) -> Result<Expr> {
    graph.constant(graph.shape_ref(x)?.with_dim(0, 1)?.trimmed(), value)
}

/// A position, each with its share of the chances.
fn draw(chances: &[f32], bits: u64) -> Result<usize> {
    let total: f64 = chances.iter().copied().map(f64::from).sum();
    let (point, mut sum) = ((bits >> 11) as f64 / (1u64 << 53) as f64 * total, 0.0);
    let position = chances.iter().position(|&chance| {
        sum += f64::from(chance);
        sum > point
    });
    position.ok_or_else(|| Error::new(ErrorKind::NotFinite, "the scores are not finite"))
}
