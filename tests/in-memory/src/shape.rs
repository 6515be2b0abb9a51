//! The shape of the code, which the compiler does not check.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

use syn::{UseTree, visit::Visit};
use walkdir::WalkDir;

/// A crate's `src` folder, and a module's path within it.
type Module = (PathBuf, Vec<String>);

fn sources_under(folder: &str) -> impl Iterator<Item = PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap().join(folder);
    let paths = WalkDir::new(root).into_iter().map(|entry| entry.unwrap().into_path());
    paths.filter(|path| path.extension() == Some("rs".as_ref()))
}

#[test]
fn the_model_and_the_engine_name_no_provider() {
    let files: Vec<_> =
        sources_under("shared/model").chain(sources_under("shared/engine")).collect();
    assert!(files.len() > 40);
    for file in files {
        let text = fs::read_to_string(&file).unwrap().to_lowercase();
        for word in ["swipelux", "stripe", "shopify", "github", "svix", "transfer"] {
            assert!(!text.contains(word), "{file:?} names {word}");
        }
    }
}

/// Every path that a file imports or spells out.
#[derive(Default)]
struct Paths(Vec<Vec<String>>);

fn leaves(tree: &UseTree) -> Vec<Vec<String>> {
    match tree {
        UseTree::Path(path) => {
            let below = leaves(&path.tree).into_iter();
            below.map(|rest| [vec![path.ident.to_string()], rest].concat()).collect()
        }
        UseTree::Group(group) => group.items.iter().flat_map(leaves).collect(),
        UseTree::Name(name) => vec![vec![name.ident.to_string()]],
        UseTree::Rename(rename) => vec![vec![rename.ident.to_string()]],
        UseTree::Glob(_) => vec![Vec::new()],
    }
}

impl Visit<'_> for Paths {
    fn visit_use_tree(&mut self, tree: &UseTree) {
        self.0.extend(leaves(tree));
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.0.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
    }

    fn visit_item_mod(&mut self, _: &syn::ItemMod) {}

    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}

fn module_of(file: &Path) -> Option<Module> {
    let src = file.ancestors().find(|folder| folder.ends_with("src"))?;
    let path = file.strip_prefix(src).ok()?.with_extension("");
    let names = path.iter().map(|name| name.to_string_lossy().into_owned());
    Some((src.into(), names.filter(|name| !["mod", "lib", "main"].contains(&&**name)).collect()))
}

/// The module that `path` leads into, when it is written in `from`.
fn resolve(from: &Module, path: &[String], all: &BTreeMap<Module, PathBuf>) -> Module {
    let (src, mut names) = from.clone();
    for step in path {
        match step.as_str() {
            "crate" => names.clear(),
            "super" => drop(names.pop()),
            "self" => {}
            _ if all.contains_key(&(
                src.clone(),
                [&names[..], std::slice::from_ref(step)].concat(),
            )) =>
            {
                names.push(step.clone());
            }
            _ => break,
        }
    }
    (src, names)
}

#[test]
fn no_modules_import_each_other_in_a_circle() {
    let files = ["shared", "functions", "cli"].into_iter().flat_map(sources_under);
    let all: BTreeMap<Module, PathBuf> =
        files.filter_map(|file| Some((module_of(&file)?, file))).collect();
    let imports = |(module, file): (&Module, &PathBuf)| {
        let mut paths = Paths::default();
        paths.visit_file(&syn::parse_file(&fs::read_to_string(file).unwrap()).unwrap());
        let used = paths.0.iter().map(|path| resolve(module, path, &all));
        (module.clone(), used.filter(|used| used != module).collect())
    };
    let mut left: BTreeMap<Module, BTreeSet<Module>> = all.iter().map(imports).collect();
    assert!(left.values().flatten().count() > 300);

    // Peels off the modules that import none of those left. A circle never comes off.
    let is_free =
        |left: &BTreeMap<_, _>, used: &BTreeSet<_>| !used.iter().any(|m| left.contains_key(m));
    while let Some((free, _)) = left.iter().find(|(_, used)| is_free(&left, used)) {
        left.remove(&free.clone());
    }
    assert!(left.is_empty(), "these are in a circle, or import one: {:?}", left.keys());
}
