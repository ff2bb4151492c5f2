//! The order of an object's children, and what to say if they have none.

use jsonschema::json::{Array, Node};

use crate::arrange::Misfit;
use crate::input::{Json, Mistake};
use crate::layout::{Layout, TEXT};

/// The field of each child in turn.
pub(super) fn order(layout: &Layout, mut counts: Vec<usize>, given: Option<Json<'_>>) -> Result<Vec<usize>, Mistake> {
    let Some(given) = given else { return usual_order(layout, counts).map_err(|misfit| explain(layout, misfit)) };
    let unfit = |what| Mistake::new("$order", what).under("$order");
    let keys = given.as_array().into_iter().flat_map(|keys| keys.elements());
    let order: Option<Vec<_>> = keys.map(|key| layout.keyed(&key.as_string()?, 0)).collect();
    let mut listed = vec![0; counts.len()];
    order.iter().flatten().for_each(|field| listed[*field] += 1);
    let order = order.filter(|_| listed == counts).ok_or_else(|| unfit("must name each key once for each value"))?;
    if layout.is_mixed {
        counts[TEXT] = 0;
    }
    let elements = Vec::from_iter(order.iter().copied().filter(|field| *field != TEXT));
    layout.content.arrange(counts, Some(&elements)).map_err(|_| unfit("is no order that the contract allows"))?;
    Ok(order)
}

/// The order without `$order`: text, and then the elements as the contract lists them.
pub fn usual_order(layout: &Layout, mut counts: Vec<usize>) -> Result<Vec<usize>, Misfit> {
    let texts = if layout.is_mixed { std::mem::take(&mut counts[TEXT]) } else { 0 };
    let elements = layout.content.arrange(counts, None)?;
    Ok(if texts == 0 { elements } else { [vec![TEXT; texts], elements].concat() })
}

fn explain(layout: &Layout, misfit: Misfit) -> Mistake {
    let key = |field: usize| &layout.fields[field].key;
    let advice = if layout.has_one_order { "" } else { ", or an \"$order\" that the contract allows" };
    match misfit {
        Misfit::Missing(field) => Mistake::new("required", format!("needs \"{}\"{advice}", key(field))),
        Misfit::NoBranch(None) => Mistake::new("choice", "needs an element of which the contract declares no kind"),
        Misfit::NoBranch(Some(field)) => {
            Mistake::new("choice", format!("needs one whole alternative, such as that with \"{}\"{advice}", key(field)))
        }
        Misfit::Surplus(field) => {
            let what = format!("does not fit here: it needs other keys beside it, or fewer items{advice}");
            Mistake::new("choice", what).under(key(field))
        }
    }
}
