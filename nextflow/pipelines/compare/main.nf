include { METHLOOM_COMPARE ; METHLOOM_COMPARE as INFER_TREE ; METHLOOM_COMPARE as PART } from '../../modules/methloom/compare/main'
include { FINISH ; filesOf ; gathered ; start } from '../../subworkflows/parameters'
include { LINEAGE_STUDY ; withTree } from '../../subworkflows/samples'

workflow {
    start('compare')
    LINEAGE_STUDY('compare')
    settings = LINEAGE_STUDY.out.settings
    INFER_TREE(
        LINEAGE_STUDY.out.study.filter { given -> !given.has_tree }.map { given -> [[id: 'inferred'], given.sheet, given.files, '', '', []] + filesOf('compare', given.made) },
        settings,
    )
    study = withTree(LINEAGE_STUDY.out.study, INFER_TREE.out.results)

    // Only the test is shared out: the fit to the data, and one to each replicate.
    def replicates = (params.test_replicates ?: 0) as Integer
    def parts = Math.min(params.parts as Integer, replicates + 1)
    numbers = channel.fromList(replicates ? (1..parts).toList() : [])
    PART(
        study.combine(numbers).map { given, part -> [[id: "part${part}"], given.sheet, given.files, part, parts, []] + filesOf('compare', given.made) },
        settings,
    )
    METHLOOM_COMPARE(
        study.combine(gathered(PART.out.results)).map { given, done -> [[id: 'compare'], given.sheet, given.files, '', '', done] + filesOf('compare', given.made) },
        settings,
    )
    FINISH(METHLOOM_COMPARE.out.results)
}
