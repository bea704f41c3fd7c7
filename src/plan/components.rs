//! The strongly connected components of a graph, by Tarjan's algorithm with a stack of its own.

use super::NONE;
use crate::error::Result;
use crate::fallible::TryGrow;

#[derive(Clone, Copy)]
struct Vertex {
    /// The first of a list in `edges`, which the search consumes.
    edges: u32,
    /// A bit for each of the first vertices that it has an edge to. Repeated edges to later ones are harmless.
    reached: u64,
    discovered: u32,
    lowest: u32,
    component: u32,
}

#[derive(Default)]
pub(super) struct Components {
    vertices: Vec<Vertex>,
    /// Where each edge leads, and the next edge from the same vertex.
    edges: Vec<(u32, u32)>,
    path: Vec<u32>,
    unassigned: Vec<u32>,
    /// The vertices, component by component. Each component comes after all that its edges lead to.
    pub order: Vec<u32>,
}

impl Components {
    pub fn clear(&mut self) {
        self.vertices.clear();
        self.edges.clear();
        self.order.clear();
        self.path.clear();
        self.unassigned.clear();
    }

    pub fn add_vertex(&mut self) -> Result<()> {
        self.vertices.try_push(Vertex { edges: NONE, reached: 0, discovered: NONE, lowest: NONE, component: NONE })
    }

    #[inline(always)]
    pub fn add_edge(&mut self, from: u32, to: u32) -> Result<()> {
        let (vertex, bit) = (&mut self.vertices[from as usize], 1u64.checked_shl(to).unwrap_or(0));
        if vertex.reached & bit == 0 {
            self.edges.try_push((to, vertex.edges))?;
            (vertex.edges, vertex.reached) = (self.edges.len() as u32 - 1, vertex.reached | bit);
        }
        Ok(())
    }

    #[inline(always)]
    pub fn of(&self, vertex: u32) -> u32 {
        self.vertices[vertex as usize].component
    }

    pub fn find(&mut self) -> Result<()> {
        let (count, mut clock) = (self.vertices.len(), 0);
        [&mut self.path, &mut self.unassigned, &mut self.order]
            .into_iter()
            .try_for_each(|list| list.try_reserve(count))?;
        for root in 0..count as u32 {
            if self.vertices[root as usize].discovered == NONE {
                self.discover(root, &mut clock);
            }
            while let Some(&current) = self.path.last() {
                let Some(&(to, next)) = self.edges.get(self.vertices[current as usize].edges as usize) else {
                    self.finish(current);
                    continue;
                };
                self.vertices[current as usize].edges = next;
                match self.vertices[to as usize] {
                    Vertex { discovered: NONE, .. } => self.discover(to, &mut clock),
                    Vertex { component: NONE, discovered, .. } => self.lower(current, discovered),
                    _ => {}
                }
            }
        }
        Ok(())
    }

    fn discover(&mut self, vertex: u32, clock: &mut u32) {
        let state = &mut self.vertices[vertex as usize];
        (state.discovered, state.lowest, *clock) = (*clock, *clock, *clock + 1);
        self.path.push(vertex);
        self.unassigned.push(vertex);
    }

    fn lower(&mut self, vertex: u32, to: u32) {
        let lowest = &mut self.vertices[vertex as usize].lowest;
        *lowest = to.min(*lowest);
    }

    fn finish(&mut self, vertex: u32) {
        self.path.pop();
        let Vertex { discovered, lowest, .. } = self.vertices[vertex as usize];
        if let Some(&parent) = self.path.last() {
            self.lower(parent, lowest);
        }
        while lowest == discovered
            && self.of(vertex) == NONE
            && let Some(member) = self.unassigned.pop()
        {
            self.vertices[member as usize].component = vertex;
            self.order.push(member);
        }
    }
}
