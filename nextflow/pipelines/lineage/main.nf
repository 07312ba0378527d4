include { METHLOOM_LINEAGE ; METHLOOM_LINEAGE as INFER_TREE ; METHLOOM_LINEAGE as CHAIN } from '../../modules/methloom/lineage/main'
include { FINISH ; filesOf ; gathered ; start } from '../../subworkflows/parameters'
include { LINEAGE_STUDY ; withTree } from '../../subworkflows/samples'

workflow {
    start('lineage')
    LINEAGE_STUDY('lineage')
    settings = LINEAGE_STUDY.out.settings
    INFER_TREE(
        LINEAGE_STUDY.out.study.filter { given -> !given.has_tree }.map { given -> [[id: 'inferred'], given.sheet, given.files, '', []] + filesOf('lineage', given.made) },
        settings,
    )
    study = withTree(LINEAGE_STUDY.out.study, INFER_TREE.out.results)

    // A sampler that has no chains leaves all the work to the last step.
    numbers = study.flatMap { given -> given.chains ? (1..given.chains).toList() : [] }
    CHAIN(
        study.combine(numbers).map { given, chain -> [[id: "chain${chain}"], given.sheet, given.files, chain, []] + filesOf('lineage', given.made) },
        settings,
    )
    METHLOOM_LINEAGE(
        study.combine(gathered(CHAIN.out.results)).map { given, chains -> [[id: 'lineage'], given.sheet, given.files, '', chains] + filesOf('lineage', given.made) },
        settings,
    )
    FINISH(METHLOOM_LINEAGE.out.results)
}
