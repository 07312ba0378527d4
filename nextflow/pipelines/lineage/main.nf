include { METHLOOM_LINEAGE ; METHLOOM_LINEAGE as CHAIN } from '../../modules/methloom/lineage/main'
include { FINISH ; gathered ; start } from '../../subworkflows/parameters'
include { LINEAGE_STUDY } from '../../subworkflows/samples'

workflow {
    start('lineage')
    LINEAGE_STUDY('lineage')
    settings = LINEAGE_STUDY.out.settings
    study = LINEAGE_STUDY.out.study

    // A sampler that has no chains leaves all the work to the last step.
    numbers = LINEAGE_STUDY.out.chains.flatMap { chains -> chains ? (1..chains).toList() : [] }
    CHAIN(
        study.combine(numbers).map { given, chain -> [[id: "chain${chain}"], given.sheet, given.files, chain, []] + given.further },
        settings,
    )
    METHLOOM_LINEAGE(
        study.combine(gathered(CHAIN.out.results)).map { given, chains -> [[id: 'lineage'], given.sheet, given.files, '', chains] + given.further },
        settings,
    )
    FINISH(METHLOOM_LINEAGE.out.results)
}
