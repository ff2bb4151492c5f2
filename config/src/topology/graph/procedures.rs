//! The inside of each procedure.

use std::collections::HashSet;

use wsmb_procedures::Drawing;

use crate::topology::{Edge, Kind, Node, Topology};

/// Adds each one's shapes, in place of the arrows from the procedure as a whole to its tasks' destinations. Gives the
/// arrows from each task.
pub(super) fn add_procedures(topology: &mut Topology, drawings: &[(String, Drawing)]) -> Vec<Edge> {
    let mut starts = Vec::new();
    for node in topology.nodes.iter().filter(|node| node.kind == Kind::Destination) {
        let name = node.url.as_ref().unwrap_or(&node.name).strip_prefix("procedure:");
        starts.extend(name.map(|name| Edge::plain(&node.id, &Kind::Task.id(&format!("{name}/0")))));
    }
    let wholes: HashSet<_> = starts.iter().map(|edge| edge.from.clone()).collect();
    topology.edges.retain(|edge| !wholes.contains(&edge.from));
    topology.edges.extend(starts);

    let mut errands = Vec::new();
    for (name, drawing) in drawings {
        let id = |shape: usize| Kind::Task.id(&format!("{name}/{shape}"));
        for shape in &drawing.nodes {
            let (kind, label) = match shape.kind {
                "start" | "merge" => (Kind::Junction, shape.kind),
                "end" | "fork" | "join" | "choose" | "repeat" => (Kind::Junction, &*shape.label),
                _ => (Kind::Task, &*shape.label),
            };
            topology.nodes.push(Node { id: id(shape.id), procedure: Some(name.clone()), ..Node::new(kind, label) });
            if let Some(to) = &shape.to {
                // A procedure that no service starts yet has destinations that are not drawn.
                if !to.starts_with("service:") {
                    topology.add_node(Kind::Destination, to, None, Vec::new());
                }
                let own = Kind::Destination.id(to);
                errands.push(Edge::plain(&id(shape.id), if topology.drawn.contains(&own) { &own } else { to }));
            }
        }
        let lines = drawing.edges.iter();
        let arrows = lines.map(|line| Edge { when: line.label.clone(), ..Edge::plain(&id(line.from), &id(line.to)) });
        topology.edges.extend(arrows);
    }
    errands
}
